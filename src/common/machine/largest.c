#include "machine/largest.h"

#include "format/callchain.h"

/* A smaller mapping has too few pages to be worth a range. */
#define MIN_SIZE (256 * KIB)

static struct largest_slot *slot_of(struct largest_mappings *all, pid_t pid)
{
	return pid == KERNEL_PID ? &all->kernel : &all->slots[(u32)pid % NR_LARGEST_SLOTS];
}

static bool replaces(const struct change *change, const struct largest_slot *slot)
{
	return change->time >= slot->range.since &&
	       (change->kind != CHANGE_MAP ||
		(change->mapping.end > slot->range.start &&
		 change->mapping.start < slot->range.start + slot->range.size));
}

void largest_mappings_note(struct largest_mappings *all, const struct change *change,
			   bool is_binary)
{
	struct largest_slot *slot = slot_of(all, change->pid);
	const u64 start = change->mapping.start, end = MIN(change->mapping.end, CONTEXT_LOWEST);

	if (change->machine != HOST_MACHINE ||
	    (change->kind != CHANGE_MAP && change->kind != CHANGE_FORK &&
	     change->kind != CHANGE_EXEC))
		return;
	if (slot->pid != change->pid || replaces(change, slot))
		slot->range.size = 0;
	slot->pid = change->pid;
	/* A newer change that has arrived already might have replaced the mapping. */
	if (change->time < slot->changed_at)
		return;
	slot->changed_at = change->time;
	if (is_binary && start < end && end - start > MAX(slot->range.size, MIN_SIZE))
		slot->range = (struct largest_range){ start, end - start, change->time };
}

const struct largest_range *largest_mappings_find(struct largest_mappings *all, pid_t pid, u64 time)
{
	const struct largest_slot *slot = slot_of(all, pid);

	return slot->pid == pid && slot->range.size && slot->range.since < time ? &slot->range :
										  NULL;
}
