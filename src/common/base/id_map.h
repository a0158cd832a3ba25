/*
 * A hash table from event ids to numbers other than 0. A capture can have millions of ids, but the
 * kernel gives them out in a row. So neighbours share a slot, which keeps the table in the CPU's
 * caches.
 */
#pragma once

#include "base/types.h"

/* A zeroed map is empty. */
struct id_map {
	struct id_group *slots; /* The table has 2^bits slots, and is open-addressed. */
	unsigned int bits;
	size_t nr_groups;
};

void id_map_release(struct id_map *map);

/* Returns the id's number, or 0 if it has none. */
u32 id_map_get(const struct id_map *map, u64 id);

/* Returns the id's former number, or 0. */
u32 id_map_set(struct id_map *map, u64 id, u32 number);
