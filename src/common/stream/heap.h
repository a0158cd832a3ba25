/* A binary min-heap, ordered by time and then by serial number. */
#pragma once

#include "base/types.h"

struct moment {
	u64 time;
	u64 serial;
};

struct heap_entry {
	struct moment at;
	void *item;
};

/* A zeroed struct is an empty heap. entries[0] is the earliest entry. */
struct heap {
	struct heap_entry *entries;
	size_t count, capacity;
};

static inline bool moment_before(struct moment a, struct moment b)
{
	return a.time != b.time ? a.time < b.time : a.serial < b.serial;
}

void heap_release(struct heap *heap);
void heap_push(struct heap *heap, struct moment at, void *item);

/* Removes and returns the earliest entry. The heap must not be empty. */
struct heap_entry heap_pop(struct heap *heap);

/* Replaces the earliest entry, which is cheaper than a pop and a push. */
void heap_replace(struct heap *heap, struct moment at, void *item);
