#include "base/id_map.h"

#include "base/hash.h"

#define GROUP_SIZE 8

struct id_group {
	u64 key; /* It is 0 in a free slot. */
	u32 numbers[GROUP_SIZE];
};

void id_map_release(struct id_map *map)
{
	free(map->slots);
	*map = (struct id_map){ 0 };
}

static u64 key_of(u64 id)
{
	return id / GROUP_SIZE + 1;
}

/*
 * Returns the slot that holds `key`, or else the free slot where it belongs. Keys in a row get
 * slots in a row. Only a collision needs the hash, which is made odd so that its steps reach every
 * slot.
 */
static struct id_group *find_slot(const struct id_map *map, u64 key)
{
	const size_t mask = BIT(map->bits) - 1;
	size_t i = key & mask;

	while (map->slots[i].key && map->slots[i].key != key)
		i = (i + (hash_slot(key, map->bits) | 1)) & mask;
	return &map->slots[i];
}

static void grow(struct id_map *map)
{
	auto_free struct id_group *old = map->slots;
	const size_t old_size = old ? BIT(map->bits) : 0;

	map->slots = xzalloc(sizeof(*old) << ++map->bits);
	for (size_t i = 0; i < old_size; i++)
		if (old[i].key)
			*find_slot(map, old[i].key) = old[i];
}

u32 id_map_get(const struct id_map *map, u64 id)
{
	return map->slots ? find_slot(map, key_of(id))->numbers[id % GROUP_SIZE] : 0;
}

u32 id_map_set(struct id_map *map, u64 id, u32 number)
{
	struct id_group *group;
	u32 former;

	if (!map->slots || map->nr_groups + map->nr_groups / 2 + 1 >= BIT(map->bits))
		grow(map);
	group = find_slot(map, key_of(id));
	map->nr_groups += !group->key;
	group->key = key_of(id);
	former = group->numbers[id % GROUP_SIZE];
	group->numbers[id % GROUP_SIZE] = number;
	return former;
}
