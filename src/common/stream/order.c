#include "stream/order.h"

#include "base/alloc.h"
#include "base/os/io.h"

#define CACHE_LINE_SIZE ((size_t)64)
#define PREFETCH_AHEAD (2 * KIB)
#define RUN_READ_SIZE (32 * KIB)
#define FIRST_ARENA_SIZE (128 * KIB)
#define MIN_ROOM (32 * KIB)

/* An item as stored in the arena and the spool. It is padded to keep `bytes` aligned. */
struct order_entry {
	struct moment at;
	u64 tag;
	u64 size : 63;
	u64 has_next : 1; /* The next entry in the arena continues this sorted chain. */
	u8 bytes[];
};

/* A sorted sequence of entries in the spool. */
struct spool_run {
	struct spooled_bytes spooled; /* The entries that are not yet loaded. */
	struct buffer loaded;
	size_t next; /* The offset of the earliest entry in `loaded`. */
	struct moment last;
};

static size_t entry_size(size_t size)
{
	return sizeof(struct order_entry) + align_up(size, sizeof(u64));
}

void order_init(struct order *order, size_t memory)
{
	*order = (struct order){ .memory = memory, .spool.fd = -1 };
}

static void run_free(struct order *order, struct spool_run *run)
{
	if (order->last_run == run)
		order->last_run = NULL;
	order_spool_drop(&order->spool, &run->spooled);
	buffer_release(&run->loaded);
	free(run);
}

void order_release(struct order *order)
{
	while (order->runs.count)
		run_free(order, heap_pop(&order->runs).item);
	if (order->pending_run)
		run_free(order, order->pending_run);
	heap_release(&order->runs);
	heap_release(&order->items);
	buffer_release(&order->arena);
	buffer_release(&order->spare);
	order_spool_release(&order->spool);
}

static const struct order_entry *run_first(const struct spool_run *run)
{
	return (const void *)(run->loaded.data + run->next);
}

/* Ensures that the run's next `size` bytes are in memory. */
must_check static struct error *run_load(struct order *order, struct spool_run *run, size_t size)
{
	struct error *err;
	size_t wanted;

	if (run->loaded.size - run->next >= size)
		return NULL;
	buffer_consume(&run->loaded, run->next);
	run->next = 0;
	wanted = MIN(MAX(size, RUN_READ_SIZE) - run->loaded.size, spooled_size(&run->spooled));
	if ((err = order_spool_take(&order->spool, &run->spooled,
				    buffer_reserve(&run->loaded, wanted), wanted)))
		return err;
	run->loaded.size += wanted;
	return NULL;
}

/* Puts the pending run in the heap, or frees it if it is used up. On failure it stays pending. */
must_check static struct error *enqueue_pending_run(struct order *order)
{
	struct spool_run *run = order->pending_run;
	struct error *err;

	if (run->next == run->loaded.size && !spooled_size(&run->spooled)) {
		run_free(order, run);
	} else {
		if ((err = run_load(order, run, sizeof(struct order_entry))) ||
		    (err = run_load(order, run, entry_size(run_first(run)->size))))
			return err;
		heap_push(&order->runs, run_first(run)->at, run);
	}
	order->pending_run = NULL;
	return NULL;
}

static struct order_entry *next_in_chain(const struct order_entry *item)
{
	return item->has_next ? (void *)((u8 *)item + entry_size(item->size)) : NULL;
}

/* The arena is too large for the nearest caches, and is both written and read in sequence. */
static inline void prefetch_after(const struct order *order, const struct order_entry *item)
{
	const size_t ahead = (const u8 *)item - order->arena.data + PREFETCH_AHEAD;

	if (ahead + 3 * CACHE_LINE_SIZE > order->arena.capacity)
		return;
	for (size_t line = 0; line < 3; line++)
		__builtin_prefetch(order->arena.data + ahead + line * CACHE_LINE_SIZE);
}

static inline const struct order_entry *pop_from_memory(struct order *order)
{
	const struct order_entry *item = order->items.entries[0].item;
	struct order_entry *next = next_in_chain(item);

	prefetch_after(order, item);
	if (likely(next && order->items.count == 1))
		order->items.entries[0] = (struct heap_entry){ next->at, next };
	else if (next)
		heap_replace(&order->items, next->at, next);
	else
		heap_pop(&order->items);
	if (item == order->newest)
		order->newest = NULL;
	order->live_bytes -= entry_size(item->size);
	return item;
}

/* Packs the live items into a fresh arena, with room for `size` more bytes. */
static void compact(struct order *order, size_t size)
{
	/* A short capture never needs all of the memory, whose pages take long to fault in. */
	const size_t usual =
		order->arena.data ? order->memory : MIN(order->memory, FIRST_ARENA_SIZE);
	const size_t wanted = MAX(usual, order->live_bytes + size);
	struct buffer fresh = order->spare;

	if (fresh.capacity < wanted)
		buffer_release(&fresh);
	fresh.size = 0;
	buffer_reserve(&fresh, wanted);
	for (size_t i = 0; i < order->items.count; i++) {
		const struct order_entry *item = order->items.entries[i].item;

		order->items.entries[i].item = fresh.data + fresh.size;
		for (; item; item = next_in_chain(item))
			buffer_put(&fresh, item, entry_size(item->size));
	}
	order->newest = NULL;
	order->spare = order->arena;
	order->arena = fresh;
	order->room_end = fresh.size + size;
}

/* Takes back the items that spill() popped into order->spare and then could not write. */
static void undo_spill(struct order *order)
{
	auto_buffer struct buffer sorted = order->spare;
	struct order_entry *first = (void *)sorted.data;

	order->spare = (struct buffer){ 0 };
	heap_push(&order->items, first->at, first);
	for (struct order_entry *item = first; item; item = next_in_chain(item))
		item->has_next = (u8 *)item + entry_size(item->size) < sorted.data + sorted.size;
	order->live_bytes += sorted.size;
	compact(order, 0);
}

/*
 * Moves the older items to the spool. The newer ones stay, so a stream that is
 * nearly in order goes on extending a single run.
 */
must_check static struct error *spill(struct order *order)
{
	struct moment first = order->items.entries[0].at, last = first;
	struct buffer *sorted = &order->spare;
	struct spool_run *run = order->last_run;
	bool extends = run && moment_before(run->last, first);
	struct error *err;

	if (order->spool.fd < 0 && (err = open_spool(&order->spool.fd))) {
		if (!order->may_grow)
			return err;
		error_clear(&err);
		order->memory *= 2;
		return NULL;
	}
	for (sorted->size = 0; order->live_bytes > order->memory / 2;) {
		const struct order_entry *item = pop_from_memory(order);

		buffer_put(sorted, item, entry_size(item->size));
		last = item->at;
	}
	if (!extends)
		run = xzalloc(sizeof(*run));
	if ((err = order_spool_add(&order->spool, &run->spooled, buffer_span(sorted)))) {
		if (!extends)
			run_free(order, run);
		undo_spill(order);
		return err;
	}
	run->last = last;
	if (extends)
		return NULL;
	order->last_run = order->pending_run = run;
	return enqueue_pending_run(order);
}

/*
 * Looks for `size` free bytes without moving any item. Items leave in about the order in which they
 * came, so the arena serves as a ring. It starts again as early as it can, to stay in the CPU's
 * caches.
 */
static bool find_room(struct order *order, size_t size)
{
	/* This much room repays the look at every chain. */
	const size_t step = MAX(size, order->live_bytes / 4 + MIN_ROOM);
	const size_t end = MIN(order->memory, order->arena.capacity);
	size_t lowest = end, ahead = end;

	for (size_t i = 0; i < order->items.count; i++) {
		const size_t at = (u8 *)order->items.entries[i].item - order->arena.data;

		lowest = MIN(lowest, at);
		if (at >= order->arena.size)
			ahead = MIN(ahead, at);
	}
	order->used_end = ahead == end ? order->arena.size : order->used_end;
	if (lowest >= step + (order->arena.size + size > end ? 0 : order->live_bytes)) {
		order->arena.size = 0;
		order->newest = NULL;
		ahead = lowest;
	} else if (ahead < end && order->arena.size + step > ahead) {
		/* More items wait than before, so continue past those that are in the way. */
		order->arena.size = order->used_end;
		order->newest = NULL;
		ahead = end;
	}
	if (order->arena.size + (ahead == end ? size : step) > ahead)
		return false;
	order->room_end = MIN(ahead, order->arena.size + step);
	return true;
}

must_check static __attribute__((noinline)) struct error *make_room(struct order *order,
								    size_t size)
{
	struct error *err;

	if (order->pending_run && (err = enqueue_pending_run(order)))
		return err;
	if (order->arena.size + size <= order->room_end || find_room(order, size))
		return NULL;
	if (order->live_bytes > order->memory / 4 * 3 && (err = spill(order)))
		return err;
	compact(order, size);
	return NULL;
}

struct error *order_push_tagged(struct order *order, u64 time, u64 tag, const void *data,
				size_t size)
{
	const size_t needed = entry_size(size);
	struct order_entry *item;
	struct error *err;

	if (unlikely(order->pending_run || order->arena.size + needed > order->room_end) &&
	    (err = make_room(order, needed)))
		return err;
	item = (void *)(order->arena.data + order->arena.size);
	prefetch_after(order, item);
	*item = (struct order_entry){ { time, order->next_serial++ }, tag, size };
	if (size % sizeof(u64))
		memset(item->bytes + align_down(size, sizeof(u64)), 0, sizeof(u64));
	order->arena.size += needed;
	order->live_bytes += needed;
	if (order->newest && order->newest->at.time <= time)
		order->newest->has_next = true;
	else
		heap_push(&order->items, item->at, item);
	order->newest = item;
	memcpy(item->bytes, data, size);
	return NULL;
}

static inline void hand_out(const struct order_entry *entry, struct order_item *item)
{
	item->time = entry->at.time;
	item->tag = entry->tag;
	item->bytes = (struct span){ entry->bytes, entry->size };
}

must_check static __attribute__((noinline)) struct error *
pop_with_spool(struct order *order, u64 limit, struct order_item *item)
{
	struct heap *items = &order->items, *runs = &order->runs, *earliest = items;
	const struct order_entry *entry;
	struct error *err;

	item->bytes.data = NULL;
	if (order->pending_run && (err = enqueue_pending_run(order)))
		return err;
	if (runs->count && (!items->count || moment_before(runs->entries->at, items->entries->at)))
		earliest = runs;
	if (!earliest->count || earliest->entries->at.time > limit)
		return NULL;

	if (earliest == runs) {
		order->pending_run = heap_pop(runs).item;
		entry = run_first(order->pending_run);
		order->pending_run->next += entry_size(entry->size);
	} else {
		entry = pop_from_memory(order);
	}
	hand_out(entry, item);
	return NULL;
}

struct error *order_pop(struct order *order, u64 limit, struct order_item *item)
{
	if (unlikely(order->pending_run || order->runs.count))
		return pop_with_spool(order, limit, item);
	if (likely(order->items.count && order->items.entries->at.time <= limit))
		hand_out(pop_from_memory(order), item);
	else
		item->bytes.data = NULL;
	return NULL;
}
