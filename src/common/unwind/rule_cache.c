#include "unwind/rule_cache.h"

#include "base/hash.h"

#define SLOT_BITS 17
#define NR_SLOTS BIT(SLOT_BITS)

struct cached_rule {
	const struct unwind_table *table;
	const struct unwind_arch *arch;
	u64 offset;
	struct frame_rule rule; /* Only frame_rule_size() bytes are stored. */
};

void rule_cache_release(struct rule_cache *cache)
{
	free(cache->slots);
	buffer_release(&cache->entries);
}

static void make_empty(struct rule_cache *cache)
{
	free(cache->slots);
	cache->slots = xzalloc(NR_SLOTS * sizeof(*cache->slots));
	cache->count = cache->entries.size = 0;
	/* No entry may have offset 0, which marks a free slot. */
	buffer_put_u64(&cache->entries, 0);
}

const struct frame_rule *rule_cache_get(struct rule_cache *cache, const struct unwind_table *table,
					const struct unwind_arch *arch, u64 offset, s64 *work_left)
{
	size_t slot = hash_slot((uintptr_t)table + offset, SLOT_BITS);
	struct cached_rule *entry;

	if (unlikely(!cache->slots || cache->count == NR_SLOTS / 2))
		make_empty(cache);
	for (; cache->slots[slot]; slot = (slot + 1) % NR_SLOTS) {
		entry = (void *)(cache->entries.data + cache->slots[slot]);
		if (likely(entry->offset == offset && entry->table == table && entry->arch == arch))
			return &entry->rule;
	}

	entry = (void *)buffer_reserve(&cache->entries, sizeof(*entry));
	entry->table = table;
	entry->arch = arch;
	entry->offset = offset;
	*work_left -= (s64)unwind_table_find(table, arch, offset, &entry->rule);
	cache->slots[slot] = cache->entries.size;
	cache->entries.size += align_up(
		offsetof(struct cached_rule, rule) + frame_rule_size(&entry->rule), sizeof(u64));
	cache->count++;
	return &entry->rule;
}
