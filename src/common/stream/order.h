/*
 * Puts items in order of time, and keeps equal times in order of arrival. Push items as they arrive
 * and, after each FINISHED_ROUND, pop those up to the horizon (rounds.h). A stream may have huge
 * rounds, or none, so what does not fit in memory goes to a spool, as sorted runs. After a failed
 * push or pop, the order still holds every item that it accepted.
 */
#pragma once

#include "base/buffer.h"
#include "base/error.h"
#include "stream/heap.h"
#include "stream/order_spool.h"

#define END_OF_TIME UINT64_MAX

struct order {
	size_t memory;
	bool may_grow; /* Use more memory, rather than fail, if no spool can be created. */
	u64 next_serial;

	struct buffer arena,
		spare;	 /* The items are in the arena. Compacting moves them to the spare. */
	size_t room_end; /* The arena is free from its `size` to here. Items may also lie beyond. */
	size_t used_end; /* No item beyond `room_end` reaches past this. */
	size_t live_bytes;
	struct heap items; /* The head of each chain: items that arrived in order, back to back. */
	struct order_entry *newest; /* The arena's last item, whose chain may grow, or NULL. */

	struct order_spool spool;
	struct heap runs;	       /* The spool's runs, keyed by their earliest items. */
	struct spool_run *last_run;    /* The run that was written last, which may grow. */
	struct spool_run *pending_run; /* Not in `runs` until its next item is loaded. */
};

struct order_item {
	u64 time, tag;
	struct span bytes; /* bytes.data is NULL if no item is due. */
};

/* Sets up an order that holds about `memory` bytes of items and allocates three times that. */
void order_init(struct order *order, size_t memory);
void order_release(struct order *order);

/* Adds a copy of an item. order_pop() gives `tag` back unchanged. */
must_check struct error *order_push_tagged(struct order *order, u64 time, u64 tag, const void *data,
					   size_t size);

must_check static inline struct error *order_push(struct order *order, u64 time, const void *data,
						  size_t size)
{
	return order_push_tagged(order, time, 0, data, size);
}

/* Takes the earliest item, unless it is after `limit`. It is valid until the next push or pop. */
must_check struct error *order_pop(struct order *order, u64 limit, struct order_item *item);
