/*
 * The largest binary that each process of the host has mapped, to judge by the changes that have
 * arrived so far. Most frames lie in it, so a filter can note the whole range once instead of each
 * address. A change that arrives later may still prove that something else was in the range.
 *
 * This is a cache: a process can lose its place to another one. A zeroed struct is empty.
 */
#pragma once

#include "machine/change.h"

#define NR_LARGEST_SLOTS 1024

struct largest_range {
	u64 start, size;
	u64 since; /* The time at which it was mapped. */
};

static inline bool range_holds(const struct largest_range *range, u64 address)
{
	return address - range->start < range->size;
}

struct largest_mappings {
	struct largest_slot {
		pid_t pid;
		struct largest_range range;
		u64 changed_at; /* The time of the latest change to any process of this slot. */
	} kernel, slots[NR_LARGEST_SLOTS];
};

/* Takes each change as it arrives. `is_binary` says that its mapping may be chosen. */
void largest_mappings_note(struct largest_mappings *all, const struct change *change,
			   bool is_binary);

/* Returns the range for the process's samples from `time` on, or NULL. */
const struct largest_range *largest_mappings_find(struct largest_mappings *all, pid_t pid,
						  u64 time);

/* Steps over the words of a call chain that are in the range. A PERF_CONTEXT_* entry never is. */
static inline const u8 *skip_range(const struct largest_range *range, const u8 *frame,
				   const u8 *end)
{
	while (frame < end && range_holds(range, load_u64(frame, false)))
		frame += sizeof(u64);
	return frame;
}
