/*
 * The records that a later part of a stream still depends on: those that describe live threads and
 * their mappings, the kernel's code, cgroups and the recording itself. They are kept byte for byte,
 * times included, so a reader that replays them arrives at the state that the whole stream gave it.
 */
#pragma once

#include "format/header/header.h"

/* Set `header`, and zero the rest. */
struct live_records {
	const struct header *header;
	struct buffer bytes, spare;
	struct live_record {
		u64 time;
		size_t offset; /* Its place in `bytes`. */
	} * list;
	size_t count, nr_prunings;
	size_t pruned_size; /* The size of `bytes` after the last pruning. */
	size_t old_size;    /* The part of that which was not recent then. */
};

void live_release(struct live_records *live);

/* Copies the record if it is of a kind that later records depend on. Any order will do. */
void live_note(struct live_records *live, const struct record *rec);

/*
 * Drops what no record from the time `now` on can depend on, and sorts the rest by time. Every
 * record before `now` must have been noted.
 */
void live_prune(struct live_records *live, u64 now);

/* Prunes only if the records have doubled since the last time, so it may be called often. */
static inline void live_prune_if_grown(struct live_records *live, u64 now)
{
	if (live->bytes.size > 2 * live->pruned_size + MIB)
		live_prune(live, now);
}

/* Views record number `index`, until the next change. */
static inline void live_view(const struct live_records *live, size_t index, struct record *rec)
{
	header_view_in(live->header, rec, live->bytes.data + live->list[index].offset);
}
