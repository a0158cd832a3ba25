/*
 * The mappings lie in sorted blocks, which is several times as fast as a tree for the tens of
 * thousands of functions that a JIT maps. An address space is a sorted array of slices of blocks.
 * Blocks are shared, so a forked child that changes a mapping copies only the slice around it.
 */
#include "machine/maps.h"

#include "base/alloc.h"

#define MAX_BLOCK_LENGTH 128

/* Cutting slices saves memory, but more of them make each fork and each lookup slower. */
#define MAX_SLICES_TO_CUT 16

struct maps_block {
	u32 references, capacity;
	struct mapping items[];
};

struct maps_slice {
	struct maps_block *block;
	u32 first, count; /* A slice is never empty. */
};

struct maps_position {
	u32 slice, item;
};

struct maps {
	struct maps_slice *slices;
	u32 count, capacity;
	size_t references;
	struct maps_position last_insert; /* A hint for seek(), which may be stale. */
};

static struct mapping *items_of(const struct maps_slice *slice)
{
	return slice->block->items + slice->first;
}

static u64 slice_end(const struct maps_slice *slice)
{
	return items_of(slice)[slice->count - 1].end;
}

static struct maps_position next_position(const struct maps *maps, struct maps_position at)
{
	if (++at.item == maps->slices[at.slice].count && at.slice + 1 < maps->count)
		return (struct maps_position){ at.slice + 1 };
	return at;
}

static const struct mapping *item_at(const struct maps *maps, struct maps_position at)
{
	return at.slice < maps->count && at.item < maps->slices[at.slice].count ?
		       &items_of(&maps->slices[at.slice])[at.item] :
		       NULL;
}

static struct maps_position bisect(const struct maps *maps, u64 address)
{
	const size_t index = BISECT(i, maps->count - 1, slice_end(&maps->slices[i]) <= address);
	const struct maps_slice *slice = &maps->slices[index];
	const size_t item = BISECT(i, slice->count, items_of(slice)[i].end <= address);

	return (struct maps_position){ index, item };
}

/* Returns the position of the first mapping that ends after `address`, or the end position. */
static struct maps_position seek(const struct maps *maps, u64 address)
{
	const struct mapping *last_insert = item_at(maps, maps->last_insert);

	/* A JIT puts most functions right after the one before, and then runs them. */
	if (last_insert && last_insert->start <= address) {
		const struct maps_position at = next_position(maps, maps->last_insert);
		const struct mapping *next = item_at(maps, at);

		if (address < last_insert->end)
			return maps->last_insert;
		if (!next || address < next->end)
			return at;
	}
	return bisect(maps, address);
}

/* Returns the mapping at `at` if it starts before `end`, or NULL. */
static const struct mapping *item_before(const struct maps *maps, struct maps_position at, u64 end)
{
	const struct mapping *mapping = item_at(maps, at);

	return mapping && mapping->start < end ? mapping : NULL;
}

const struct mapping *maps_find_overlap(const struct maps *maps, u64 start, u64 end)
{
	return maps && start < end ? item_before(maps, seek(maps, start), end) : NULL;
}

const struct mapping *maps_find(const struct maps *maps, u64 address)
{
	return maps_find_overlap(maps, address, address + 1);
}

struct mapping maps_find_or_gap(const struct maps *maps, u64 address)
{
	const struct maps_position at = maps ? seek(maps, address) : (struct maps_position){ 0 };
	const struct mapping *next = maps ? item_at(maps, at) : NULL;
	struct mapping gap = { .end = next ? next->start : UINT64_MAX };

	if (next && next->start <= address)
		return *next;
	if (at.item)
		gap.start = items_of(&maps->slices[at.slice])[at.item - 1].end;
	else if (at.slice)
		gap.start = slice_end(&maps->slices[at.slice - 1]);
	return gap;
}

void maps_visit(const struct maps *maps, u64 start, u64 end, mapping_visitor *visit, void *context)
{
	const struct mapping *mapping;

	if (!maps || start >= end)
		return;
	for (struct maps_position at = seek(maps, start); (mapping = item_before(maps, at, end));
	     at = next_position(maps, at))
		visit(context, mapping);
}

static struct maps_slice slice_new(const struct mapping *items, u32 count)
{
	const u32 capacity = MIN(count + count / 2 + 1, MAX_BLOCK_LENGTH);
	struct maps_block *block = xresize(NULL, 1, sizeof(*block) + capacity * sizeof(*items));

	*block = (struct maps_block){ 1, capacity };
	memcpy(block->items, items, count * sizeof(*items));
	return (struct maps_slice){ block, 0, count };
}

static struct maps_slice slice_share(struct maps_slice whole, u32 first, u32 count)
{
	whole.block->references++;
	return (struct maps_slice){ whole.block, whole.first + first, count };
}

static void block_release(struct maps_block *block)
{
	if (!--block->references)
		free(block);
}

struct maps *maps_share(struct maps *maps)
{
	if (maps)
		maps->references++;
	return maps;
}

void maps_release(struct maps **maps)
{
	if (*maps && !--(*maps)->references) {
		for (size_t i = 0; i < (*maps)->count; i++)
			block_release((*maps)->slices[i].block);
		free((*maps)->slices);
		free(*maps);
	}
	*maps = NULL;
}

static struct maps *make_private(struct maps **shared)
{
	struct maps *old = *shared, *copy;

	if (old->references == 1)
		return old;
	copy = xmemdup(old, sizeof(*old));
	copy->slices = xmemdup(old->slices, old->count * sizeof(*old->slices));
	copy->capacity = old->count;
	copy->references = 1;
	for (size_t i = 0; i < copy->count; i++)
		copy->slices[i].block->references++;
	old->references--;
	return *shared = copy;
}

static void add_slice(struct maps *maps, size_t index, struct maps_slice slice)
{
	if (maps->count == maps->capacity) {
		maps->capacity = 2 * maps->count + 1;
		maps->slices = xresize(maps->slices, maps->capacity, sizeof(*maps->slices));
	}
	memmove(maps->slices + index + 1, maps->slices + index,
		(maps->count++ - index) * sizeof(*maps->slices));
	maps->slices[index] = slice;
}

/* Gives a shared mapping a slice of its own, so that a change there copies no others. */
static struct maps_position cut_around(struct maps *maps, struct maps_position at)
{
	const struct maps_slice whole = maps->slices[at.slice];
	const u32 before = MIN(at.item, whole.count - 1), after = whole.count - before - 1;

	if (whole.block->references == 1 || maps->count > MAX_SLICES_TO_CUT)
		return at;
	maps->slices[at.slice] = (struct maps_slice){ whole.block, whole.first + before, 1 };
	if (after)
		add_slice(maps, at.slice + 1, slice_share(whole, before + 1, after));
	if (before)
		add_slice(maps, at.slice++, slice_share(whole, 0, before));
	return (struct maps_position){ at.slice, at.item - before };
}

/* Returns the slice unshared, with room for one more mapping unless it has the maximum. */
static struct maps_slice *edit_slice(struct maps *maps, size_t index)
{
	const struct maps_slice old = maps->slices[index];

	if (old.block->references > 1 ||
	    (old.first + old.count == old.block->capacity && old.count < MAX_BLOCK_LENGTH)) {
		maps->slices[index] = slice_new(items_of(&old), old.count);
		block_release(old.block);
	}
	return &maps->slices[index];
}

/* Returns the inserted mapping's position. */
static struct maps_position insert_at(struct maps *maps, struct maps_position at,
				      const struct mapping *mapping)
{
	struct maps_slice *slice = edit_slice(maps, at.slice);
	struct mapping *place;

	if (slice->count == MAX_BLOCK_LENGTH) {
		/*
		 * Split just before the new mapping. Rising addresses then leave nearly full
		 * blocks behind, and falling addresses go where there is room.
		 */
		const u32 half = MAX_BLOCK_LENGTH / 2;
		const u32 kept = at.item > half ? MIN(at.item - 1, MAX_BLOCK_LENGTH / 8 * 7) : half;

		slice->count = kept;
		add_slice(maps, at.slice + 1,
			  slice_new(items_of(slice) + kept, MAX_BLOCK_LENGTH - kept));
		if (at.item > kept)
			at = (struct maps_position){ at.slice + 1, at.item - kept };
		slice = &maps->slices[at.slice];
	}
	place = items_of(slice) + at.item;
	memmove(place + 1, place, (slice->count++ - at.item) * sizeof(*place));
	*place = *mapping;
	return at;
}

/* Removes a mapping, which must not be the only one in `maps`. */
static void remove_at(struct maps *maps, struct maps_position at)
{
	struct maps_slice *slice = edit_slice(maps, at.slice);
	struct mapping *place = items_of(slice) + at.item;

	memmove(place, place + 1, (--slice->count - at.item) * sizeof(*place));
	if (slice->count)
		return;
	block_release(slice->block);
	memmove(slice, slice + 1, (--maps->count - at.slice) * sizeof(*slice));
}

static struct mapping *edit_item(struct maps *maps, struct maps_position at)
{
	return items_of(edit_slice(maps, at.slice)) + at.item;
}

static void move_start(struct mapping *mapping, u64 start)
{
	mapping->pgoff += start - mapping->start;
	mapping->start = start;
}

/* Unmaps the range and returns its position. One mapping may remain there, to be overwritten. */
static struct maps_position clear_range(struct maps *maps, u64 start, u64 end)
{
	for (;;) {
		const struct maps_position at = cut_around(maps, seek(maps, start));
		const struct mapping *old = item_before(maps, at, end);
		struct mapping tail;

		if (!old)
			return at;
		tail = *old;
		if (old->start < start) {
			edit_item(maps, at)->end = start;
			move_start(&tail, end);
			if (end < tail.end)
				insert_at(maps, (struct maps_position){ at.slice, at.item + 1 },
					  &tail);
		} else if (end < old->end) {
			move_start(edit_item(maps, at), end);
			return at;
		} else if (item_before(maps, next_position(maps, at), end)) {
			remove_at(maps, at);
		} else {
			return at;
		}
	}
}

void maps_insert(struct maps **shared, const struct mapping *mapping)
{
	const struct mapping added = *mapping; /* `mapping` may point into a block that moves. */
	struct maps_position at;

	if (added.start >= added.end)
		return;
	if (!*shared) {
		*shared = xmemdup(&(struct maps){ .references = 1 }, sizeof(**shared));
		add_slice(*shared, 0, slice_new(&added, 1));
		return;
	}
	at = clear_range(make_private(shared), added.start, added.end);
	if (item_before(*shared, at, added.end))
		*edit_item(*shared, at) = added;
	else
		at = insert_at(*shared, at, &added);
	(*shared)->last_insert = at;
}
