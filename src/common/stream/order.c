#include "stream/order.h"

#include <errno.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/os/io.h"

#define RUN_READ_SIZE (32 * KIB)

/* In memory and in the spool alike. Padded, so that the bytes are aligned for any use. */
struct stored {
	struct moment at;
	u64 tag;
	u64 size : 63;
	u64 is_followed : 1; /* in the arena, by the next of its stretch */
	u8 bytes[];
};

/* A sorted stretch of the spool. */
struct run {
	u64 offset, end; /* of what has not been read */
	struct buffer read;
	size_t next; /* its first item, in `read` */
	struct moment last;
};

static size_t footprint(size_t size)
{
	return sizeof(struct stored) + align_up(size, sizeof(u64));
}

void order_init(struct order *order, size_t memory)
{
	*order = (struct order){ .memory = memory, .spool = -1 };
}

static void run_free(struct order *order, struct run *run)
{
	if (order->last_run == run)
		order->last_run = NULL;
	if (run)
		buffer_release(&run->read);
	free(run);
}

void order_release(struct order *order)
{
	while (order->runs.count)
		run_free(order, heap_pop(&order->runs).item);
	run_free(order, order->popped_from);
	heap_release(&order->runs);
	heap_release(&order->items);
	buffer_release(&order->arena);
	buffer_release(&order->spare);
	close_fd(&order->spool);
}

static const struct stored *run_first(const struct run *run)
{
	return (const void *)(run->read.data + run->next);
}

/* Sees to it that `size` bytes of the run are in memory. */
must_check static struct error *run_load(const struct order *order, struct run *run, size_t size)
{
	size_t wanted;

	if (run->read.size - run->next >= size)
		return NULL;
	buffer_consume(&run->read, run->next);
	run->next = 0;
	wanted = MIN(MAX(size, RUN_READ_SIZE) - run->read.size, run->end - run->offset);
	errno = ENODATA;
	if (read_at(order->spool, buffer_reserve(&run->read, wanted), wanted, run->offset) !=
	    (ssize_t)wanted)
		return error_errno("cannot read the spool");
	run->read.size += wanted;
	run->offset += wanted;
	return NULL;
}

/* Puts the run among the others, or frees it if it is used up. */
must_check static struct error *run_enqueue(struct order *order, struct run *run)
{
	struct error *err;

	if (run->next == run->read.size && run->offset == run->end) {
		run_free(order, run);
		if (!order->runs.count && !ftruncate(order->spool, 0))
			order->spool_size = 0;
		return NULL;
	}
	if ((err = run_load(order, run, sizeof(struct stored))) ||
	    (err = run_load(order, run, footprint(run_first(run)->size)))) {
		run_free(order, run);
		return err;
	}
	heap_push(&order->runs, run_first(run)->at, run);
	return NULL;
}

must_check static struct error *end_loan(struct order *order)
{
	struct run *run = order->popped_from;

	if (!run)
		return NULL;
	order->popped_from = NULL;
	run->next += footprint(run_first(run)->size);
	return run_enqueue(order, run);
}

static struct stored *following(const struct stored *item)
{
	return item->is_followed ? (void *)((u8 *)item + footprint(item->size)) : NULL;
}

static const struct stored *pop_from_memory(struct order *order)
{
	const struct stored *item = order->items.entries[0].item;
	struct stored *next = following(item);

	if (next)
		heap_replace(&order->items, next->at, next);
	else
		heap_pop(&order->items);
	if (item == order->newest)
		order->newest = NULL;
	order->live_bytes -= footprint(item->size);
	return item;
}

/*
 * Moves the older items to the spool. The newer ones stay, so a stream that is
 * nearly in order goes on extending a single run.
 */
must_check static struct error *spill(struct order *order)
{
	struct moment first = order->items.entries[0].at, last = first;
	struct buffer *sorted = &order->spare;
	struct run *run = order->last_run;
	bool extends = run && moment_before(run->last, first);
	struct error *err;

	if (order->spool < 0 && (err = open_spool(&order->spool))) {
		if (!order->may_grow)
			return err;
		error_clear(&err);
		order->memory *= 2;
		return NULL;
	}
	for (sorted->size = 0; order->live_bytes > order->memory / 2;) {
		const struct stored *item = pop_from_memory(order);

		buffer_put(sorted, item, footprint(item->size));
		last = item->at;
	}
	if (!write_at(order->spool, sorted->data, sorted->size, order->spool_size))
		return error_errno("cannot write the spool (set TMPDIR)");

	if (!extends) {
		run = order->last_run = xzalloc(sizeof(*run));
		run->offset = order->spool_size;
	}
	run->end = order->spool_size += sorted->size;
	run->last = last;
	return extends ? NULL : run_enqueue(order, run);
}

/* Packs the live items into a fresh arena, with room for `size` more bytes. */
static void compact(struct order *order, size_t size)
{
	struct buffer fresh = order->spare;

	fresh.size = 0;
	buffer_reserve(&fresh, MAX(order->memory, order->live_bytes + size));
	for (size_t i = 0; i < order->items.count; i++) {
		const struct stored *item = order->items.entries[i].item;

		order->items.entries[i].item = fresh.data + fresh.size;
		for (; item; item = following(item))
			buffer_put(&fresh, item, footprint(item->size));
	}
	order->newest = NULL;
	order->spare = order->arena;
	order->arena = fresh;
}

struct error *order_push_tagged(struct order *order, u64 time, u64 tag, const void *data,
				size_t size)
{
	size_t needed = footprint(size);
	struct stored *item;
	struct error *err;

	if ((err = end_loan(order)))
		return err;
	if (order->arena.size + needed > MIN(order->memory, order->arena.capacity)) {
		if (order->live_bytes > order->memory / 4 * 3 && (err = spill(order)))
			return err;
		compact(order, needed);
	}

	item = (void *)(order->arena.data + order->arena.size);
	item->at = (struct moment){ time, order->next_serial++ };
	item->tag = tag;
	item->size = size;
	item->is_followed = false;
	if (size % sizeof(u64))
		memset(item->bytes + align_down(size, sizeof(u64)), 0, sizeof(u64));
	memcpy(item->bytes, data, size);
	order->arena.size += needed;
	order->live_bytes += needed;
	if (order->newest && order->newest->at.time <= time)
		order->newest->is_followed = true;
	else
		heap_push(&order->items, item->at, item);
	order->newest = item;
	return NULL;
}

struct error *order_pop(struct order *order, u64 limit, struct order_item *item)
{
	struct heap *items = &order->items, *runs = &order->runs, *earliest = items;
	const struct stored *stored;
	struct error *err;

	item->bytes.data = NULL;
	if ((err = end_loan(order)))
		return err;
	if (runs->count && (!items->count || moment_before(runs->entries->at, items->entries->at)))
		earliest = runs;
	if (!earliest->count || earliest->entries->at.time > limit)
		return NULL;

	if (earliest == runs) {
		order->popped_from = heap_pop(runs).item;
		stored = run_first(order->popped_from);
	} else {
		stored = pop_from_memory(order);
	}
	item->time = stored->at.time;
	item->tag = stored->tag;
	item->bytes = (struct span){ stored->bytes, stored->size };
	return NULL;
}
