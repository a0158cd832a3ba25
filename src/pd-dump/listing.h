/* What surrounds each description: perf's lines and hex dump, or a JSON object's first keys. */
#pragma once

#include "pd-dump/records/describe.h"
#include "selection.h"

struct listing {
	struct dump_context context;
	const char *input_name;
	bool shows_hex;

	/* perf goes by the attrs that have passed, to say which columns its lines have. */
	size_t nr_events_seen;
	u64 sample_types;
};

/* Fails if the record is malformed, having printed that. */
must_check struct error *listing_print_record(struct listing *listing, const struct record *rec);

/* In JSON it takes the form of the records that a pipe would hold. */
void listing_print_header(struct listing *listing, const struct selection *selection);
