/*
 * The mappings lie in a sorted array of sorted blocks, which is several times as fast as a
 * tree for the tens of thousands of functions that a JIT maps. Blocks are shared, so a forked
 * child that changes one mapping copies one block.
 */
#include "machine/maps.h"

#include "base/alloc.h"

#define MAX_BLOCK_LENGTH 128

struct maps_block {
	u32 references;
	u32 count, capacity; /* A block is never empty. */
	struct mapping items[];
};

struct maps_position {
	size_t block, item;
};

struct maps {
	struct maps_block **blocks;
	size_t count, capacity;
	size_t references;
	struct maps_position last_insert; /* A hint for seek(), which may be stale. */
};

static u64 block_end(const struct maps_block *block)
{
	return block->items[block->count - 1].end;
}

static struct maps_position next_position(const struct maps *maps, struct maps_position at)
{
	if (++at.item == maps->blocks[at.block]->count && at.block + 1 < maps->count)
		return (struct maps_position){ at.block + 1 };
	return at;
}

static const struct mapping *item_at(const struct maps *maps, struct maps_position at)
{
	return at.block < maps->count && at.item < maps->blocks[at.block]->count ?
		       &maps->blocks[at.block]->items[at.item] :
		       NULL;
}

static struct maps_position bisect(const struct maps *maps, u64 address)
{
	const size_t index = BISECT(i, maps->count - 1, block_end(maps->blocks[i]) <= address);
	const struct maps_block *block = maps->blocks[index];
	const size_t item = BISECT(i, block->count, block->items[i].end <= address);

	return (struct maps_position){ index, item };
}

/* Returns the position of the first mapping that ends after `address`, or the end position. */
static struct maps_position seek(const struct maps *maps, u64 address)
{
	const struct mapping *last_insert = item_at(maps, maps->last_insert);

	/* A JIT puts most functions right after the one before. */
	if (last_insert && last_insert->end <= address) {
		const struct maps_position at = next_position(maps, maps->last_insert);
		const struct mapping *next = item_at(maps, at);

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

void maps_visit(const struct maps *maps, u64 start, u64 end, mapping_visitor *visit, void *context)
{
	const struct mapping *mapping;

	if (!maps || start >= end)
		return;
	for (struct maps_position at = seek(maps, start); (mapping = item_before(maps, at, end));
	     at = next_position(maps, at))
		visit(context, mapping);
}

static struct maps_block *block_new(const struct mapping *items, u32 count)
{
	const u32 capacity = MIN(count + count / 2 + 2, MAX_BLOCK_LENGTH);
	struct maps_block *block = xresize(NULL, 1, sizeof(*block) + capacity * sizeof(*items));

	*block = (struct maps_block){ 1, count, capacity };
	memcpy(block->items, items, count * sizeof(*items));
	return block;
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
			block_release((*maps)->blocks[i]);
		free((*maps)->blocks);
		free(*maps);
	}
	*maps = NULL;
}

static struct maps *make_private(struct maps **shared)
{
	struct maps *old = *shared, *copy;

	if (old->references == 1)
		return old;
	copy = xmemdup(&(struct maps){ xmemdup(old->blocks, old->count * sizeof(*old->blocks)),
				       old->count, old->count, 1 },
		       sizeof(*copy));
	for (size_t i = 0; i < copy->count; i++)
		copy->blocks[i]->references++;
	old->references--;
	return *shared = copy;
}

static void add_block(struct maps *maps, size_t index, struct maps_block *block)
{
	if (maps->count == maps->capacity) {
		maps->capacity = 2 * maps->count + 1;
		maps->blocks = xresize(maps->blocks, maps->capacity, sizeof(*maps->blocks));
	}
	memmove(maps->blocks + index + 1, maps->blocks + index,
		(maps->count++ - index) * sizeof(*maps->blocks));
	maps->blocks[index] = block;
}

/* Returns the block unshared, with room for one more mapping unless it has the maximum. */
static struct maps_block *edit_block(struct maps *maps, size_t index)
{
	struct maps_block *old = maps->blocks[index];

	if (old->references > 1 || (old->count == old->capacity && old->count < MAX_BLOCK_LENGTH)) {
		maps->blocks[index] = block_new(old->items, old->count);
		block_release(old);
	}
	return maps->blocks[index];
}

/* Returns the inserted mapping's position. */
static struct maps_position insert_at(struct maps *maps, struct maps_position at,
				      const struct mapping *mapping)
{
	struct maps_block *block = edit_block(maps, at.block);

	if (block->count == MAX_BLOCK_LENGTH) {
		/*
		 * Split just before the new mapping. Rising addresses then leave nearly full
		 * blocks behind, and falling addresses go where there is room.
		 */
		const u32 half = MAX_BLOCK_LENGTH / 2;
		const u32 kept = at.item > half ? MIN(at.item - 1, MAX_BLOCK_LENGTH / 8 * 7) : half;

		add_block(maps, at.block + 1, block_new(block->items + kept, block->count - kept));
		block->count = kept;
		if (at.item > kept) {
			block = maps->blocks[++at.block];
			at.item -= kept;
		}
	}
	memmove(block->items + at.item + 1, block->items + at.item,
		(block->count++ - at.item) * sizeof(*mapping));
	block->items[at.item] = *mapping;
	return at;
}

/* Removes a mapping, which must not be the only one in `maps`. */
static void remove_at(struct maps *maps, struct maps_position at)
{
	struct maps_block *block = edit_block(maps, at.block);

	memmove(block->items + at.item, block->items + at.item + 1,
		(--block->count - at.item) * sizeof(*block->items));
	if (block->count)
		return;
	block_release(block);
	memmove(maps->blocks + at.block, maps->blocks + at.block + 1,
		(--maps->count - at.block) * sizeof(*maps->blocks));
}

static struct mapping *edit_item(struct maps *maps, struct maps_position at)
{
	return &edit_block(maps, at.block)->items[at.item];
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
		const struct maps_position at = seek(maps, start);
		const struct mapping *old = item_before(maps, at, end);
		struct mapping tail;

		if (!old)
			return at;
		tail = *old;
		if (old->start < start) {
			edit_item(maps, at)->end = start;
			move_start(&tail, end);
			if (end < tail.end)
				insert_at(maps, (struct maps_position){ at.block, at.item + 1 },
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
		add_block(*shared, 0, block_new(&added, 1));
		return;
	}
	at = clear_range(make_private(shared), added.start, added.end);
	if (item_before(*shared, at, added.end))
		*edit_item(*shared, at) = added;
	else
		at = insert_at(*shared, at, &added);
	(*shared)->last_insert = at;
}
