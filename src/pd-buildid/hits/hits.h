/* Works out from the samples which mappings were hit, on the host and in each guest. */
#pragma once

#include "machine/machine.h"
#include "sampled_pages.h"
#include "stream/order.h"
#include "stream/rounds.h"

struct site {
	pid_t pid; /* HOST_MACHINE, or a guest's */
	struct hits *hits;
	struct machine machine;
	struct touched_set touched;
	struct touched *kernel;
	UT_hash_handle hh;
};

struct hits {
	const struct header *header;
	bool all_are_hit;
	mapping_visitor *on_hit; /* called by the time that the mapping goes away, perhaps often */
	void *context;

	struct site *sites, *host;
	struct buffer open_pages;
	struct order changes; /* only these are put in order, never the stream */
	struct rounds rounds;
};

/* Once the first four fields are set. */
void hits_begin(struct hits *hits);

/* For every record but those that make a change. */
must_check struct error *hits_note(struct hits *hits, const struct record *rec);
must_check struct error *hits_note_change(struct hits *hits, const struct change *change);

/* Lets all mappings go, and frees everything. */
must_check struct error *hits_end(struct hits *hits);
