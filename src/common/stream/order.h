/*
 * Puts items in order of time, and keeps equal times in order of arrival.
 *
 * Push items as they arrive and, after each FINISHED_ROUND, pop those up to
 * the horizon (rounds.h). A stream may have huge rounds, or none, so what
 * does not fit in memory goes to a spool, as sorted runs.
 */
#pragma once

#include "base/buffer.h"
#include "base/error.h"
#include "stream/heap.h"

#define END_OF_TIME UINT64_MAX

struct order {
	size_t memory;
	bool may_grow; /* rather than fail, if there can be no spool */
	u64 next_serial;

	struct buffer arena, spare; /* items in memory, among those already popped */
	size_t live_bytes;
	struct heap items;	    /* the first of each stretch that arrived in order */
	struct order_entry *newest; /* ends the arena and a stretch, or NULL */

	int spool;
	u64 spool_size;
	struct heap runs;	       /* each by its first item */
	struct spool_run *last_run;    /* ends the spool, so it can grow */
	struct spool_run *pending_run; /* out of the heap while its item is on loan */
};

struct order_item {
	u64 time, tag;
	struct span bytes; /* data is NULL if nothing is due */
};

/* Holds about `memory` bytes of items, and uses about three times that. */
void order_init(struct order *order, size_t memory);
void order_release(struct order *order);

/* The tag is the caller's, and comes back with the item. */
must_check struct error *order_push_tagged(struct order *order, u64 time, u64 tag, const void *data,
					   size_t size);

must_check static inline struct error *order_push(struct order *order, u64 time, const void *data,
						  size_t size)
{
	return order_push_tagged(order, time, 0, data, size);
}

/* Takes the earliest item, if it is no later than `limit`. It is valid until the next call. */
must_check struct error *order_pop(struct order *order, u64 limit, struct order_item *item);
