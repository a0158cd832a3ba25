/* Printing whole records: perf's opening lines and hex dump, or the common keys in JSON. */
#pragma once

#include "pd-dump/records/describe.h"
#include "selection.h"

struct listing {
	struct dump_context context;
	const char *input_name;
	bool shows_hex;

	/* perf chooses the CPU and time columns by the attrs that it has read so far. */
	size_t nr_events_seen;
	u64 sample_types;
};

void listing_init(struct listing *listing, struct emitter *emitter, const struct header *header,
		  struct session *session, const char *input_name, bool shows_hex);
void listing_release(struct listing *listing);

/* Prints the record. If it is malformed, prints its raw bytes and returns an error. */
must_check struct error *listing_print_record(struct listing *listing, const struct record *rec);

/* Prints the header. In JSON it appears as the records that a pipe would hold. */
void listing_print_header(struct listing *listing, const struct selection *selection);
