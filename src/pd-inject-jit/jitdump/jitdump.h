/* Following one jitdump, from its marker until nothing more can be written to it. */
#pragma once

#include "align_clock.h"

struct dump {
	struct marker marker;
	struct candidates candidates; /* until one has been chosen */
	struct dump_file file;
	bool is_open, may_grow;

	/* Processes that were forked from its runtime, and may write to it too. */
	struct runtime **heirs;
	size_t nr_heirs;
	bool has_had_heirs;
	bool is_inherited; /* the marker is that of such a process, which perf attached to */
	bool is_garbled;   /* unrelated processes wrote to it at once */

	struct jitdump_header header;
	u64 next_record; /* its offset; 0 until the header has been read */
	bool was_closed; /* its last record so far is a CLOSE */
	bool has_clock;
	struct dump_clock clock;
	struct buffer debug_info, unwinding_info;
	enum line_shift line_shift;

	/* Records are appended in order, so all functions up to this time have been taken. */
	u64 covered;
	bool covers_for_map; /* its runtime's perf map is still to be told where the dump ends */
	u64 idle_in_batch;   /* another look in that batch would find nothing to do */
	s64 next_harvest_due;
	unsigned int nr_harvests;

	u64 nr_functions, nr_malformed, nr_strangers, nr_placed, nr_late;
	u64 nr_packed; /* densely, though there are user stacks */
};

/* Takes over `marker`. NULL if no file can be its dump. */
struct dump *dump_new(const struct marker *marker, struct context *context);
void dump_free(struct dump *dump);

/* Tries to cover `wanted`, and lowers `*known` to what is covered if more may come. */
must_check struct error *dump_advance(struct dump *dump, struct context *context,
				      enum urgency urgency, u64 wanted, u64 *known);
