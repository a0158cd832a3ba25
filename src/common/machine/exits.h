/*
 * The threads that exited most recently. A thread's last records may follow its EXIT, so whoever
 * keeps state for threads drops it only when the thread leaves this queue.
 */
#pragma once

#include "base/alloc.h"

#define MAX_RECENT_EXITS 1024

/* A zeroed struct is an empty queue. */
struct recent_exits {
	pid_t *ring;
	u64 count; /* The number of exits so far, which is also the number of the latest. */
};

static inline void recent_exits_release(struct recent_exits *exits)
{
	free(exits->ring);
}

/* Adds an exit. Returns the tid that leaves the queue, or 0. That tid may be in use again. */
static inline pid_t recent_exits_add(struct recent_exits *exits, pid_t tid)
{
	pid_t *slot, oldest;

	if (!exits->ring)
		exits->ring = xzalloc(MAX_RECENT_EXITS * sizeof(*slot));
	slot = &exits->ring[++exits->count % MAX_RECENT_EXITS];
	oldest = *slot;
	*slot = tid;
	return oldest;
}

/* Returns true if the exit with this number has just left the queue. Numbers start at 1. */
static inline bool recent_exits_dropped(const struct recent_exits *exits, u64 number)
{
	return number && number + MAX_RECENT_EXITS == exits->count;
}
