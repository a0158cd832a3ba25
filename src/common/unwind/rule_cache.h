/* Keeps the rules that have been compiled. A full cache is emptied, which bounds its memory. */
#pragma once

#include "base/buffer.h"
#include "unwind/table.h"

/* A zeroed cache is empty. */
struct rule_cache {
	u32 *slots; /* An open-addressed table of offsets in `entries`, where 0 is a free slot. */
	struct buffer entries;
	size_t count;
};

void rule_cache_release(struct rule_cache *cache);

/*
 * Returns the rule for an offset in a binary's file, which is valid until the next call.
 * The instructions that had to be run are subtracted from `work_left`.
 */
const struct frame_rule *rule_cache_get(struct rule_cache *cache, const struct unwind_table *table,
					const struct unwind_arch *arch, u64 offset, s64 *work_left);
