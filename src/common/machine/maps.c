#include "machine/maps.h"

#include <search.h>

#include "base/alloc.h"

struct maps {
	void *tree; /* of struct mapping, for tsearch(3) */
	size_t references;
};

/* Ranges that overlap compare equal, so a search finds one that overlaps the key. */
static int compare_ranges(const void *left, const void *right)
{
	const struct mapping *a = left, *b = right;

	return a->end <= b->start ? -1 : b->end <= a->start;
}

const struct mapping *maps_find_overlap(const struct maps *maps, u64 start, u64 end)
{
	const struct mapping key = { .start = start, .end = end };
	struct mapping **node =
		maps && start < end ? tfind(&key, &maps->tree, compare_ranges) : NULL;

	return node ? *node : NULL;
}

const struct mapping *maps_find(const struct maps *maps, u64 address)
{
	return maps_find_overlap(maps, address, address + 1);
}

/* The search meets the overlap nearest the root, so this recurses no deeper than the tree. */
// NOLINTNEXTLINE(misc-no-recursion)
void maps_visit(const struct maps *maps, u64 start, u64 end, mapping_visitor *visit, void *context)
{
	for (const struct mapping *found; (found = maps_find_overlap(maps, start, end));
	     start = found->end) {
		maps_visit(maps, start, found->start, visit, context);
		visit(context, found);
	}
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
		tdestroy((*maps)->tree, free);
		free(*maps);
	}
	*maps = NULL;
}

static void add_copy(void *maps, const struct mapping *mapping)
{
	allocated(tsearch(xmemdup(mapping, sizeof(*mapping)), &((struct maps *)maps)->tree,
			  compare_ranges));
}

static struct maps *make_private(struct maps **maps)
{
	struct maps *current = *maps, *copy;

	if (current && current->references == 1)
		return current;
	copy = xzalloc(sizeof(*copy));
	copy->references = 1;
	maps_visit(*maps, 0, UINT64_MAX, add_copy, copy);
	maps_release(maps);
	return *maps = copy;
}

static void move_start(struct mapping *mapping, u64 start)
{
	mapping->pgoff += start - mapping->start;
	mapping->start = start;
}

/* Takes the range out of `old`. Shrinking it in place keeps the tree in order. */
static void cut(struct maps *maps, struct mapping *old, u64 start, u64 end)
{
	struct mapping tail = *old;

	if (old->start < start) {
		old->end = start;
		if (end < tail.end) {
			move_start(&tail, end);
			add_copy(maps, &tail);
		}
	} else if (end < old->end) {
		move_start(old, end);
	} else {
		tdelete(old, &maps->tree, compare_ranges);
		free(old);
	}
}

void maps_insert(struct maps **shared, const struct mapping *mapping)
{
	const struct mapping *old;
	struct maps *maps;

	if (mapping->start >= mapping->end)
		return;
	maps = make_private(shared);
	while ((old = maps_find_overlap(maps, mapping->start, mapping->end)))
		cut(maps, (struct mapping *)old, mapping->start, mapping->end);
	add_copy(maps, mapping);
}
