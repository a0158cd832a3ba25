/*
 * The pages that each process was seen to run, and between which times.
 *
 * Samples arrive out of order with the mappings that explain them. Noting a
 * page needs no mapping, so it is done at once; the two are matched for good
 * when a mapping goes away. A doubt counts as a hit: it costs only a needless copy.
 *
 * A noted page is "open" until touched_close() dates its last use. Meanwhile
 * there is nothing new to note about it, and one comparison says so.
 */
#pragma once

#include "base/buffer.h"
#include "base/hash.h"
#include "machine/maps.h"
#include "stream/order.h"

#define PAGE_BITS 12

struct page_use {
	u64 page; /* 0: a free slot */
	u64 first;
	u64 last; /* END_OF_TIME while it is open */
};

struct touched {
	pid_t pid;
	bool everything; /* its callers cannot be seen, or it touched too much to list */
	u64 newest;
	struct page_use *slots;
	unsigned int bits;
	size_t count;

	u64 *seen; /* some of the open pages, by their low bits */
	u64 seen_mask;
	u64 seen_since; /* none of those was first used later */
	UT_hash_handle hh;
};

/* Set the last three. */
struct touched_set {
	struct touched *by_pid, *recent;
	size_t nr_slots;

	struct buffer *open; /* lists the open pages; sets may share one */
	/* Told of each page when a process is first seen in it. */
	void (*on_first_use)(void *context, pid_t pid, u64 page, u64 time);
	void *context;
};

void touched_release(struct touched_set *set);

struct touched *touched_find(const struct touched_set *set, pid_t pid);
struct touched *touched_find_or_add(struct touched_set *set, pid_t pid);

static inline struct touched *touched_of(struct touched_set *set, pid_t pid)
{
	if (unlikely(!set->recent || set->recent->pid != pid))
		set->recent = touched_find_or_add(set, pid);
	return set->recent;
}

void touched_clear_seen(struct touched *touched);

/* Once for each sample, before its pages are noted. */
static inline void touched_advance(struct touched *touched, u64 time)
{
	touched->newest = MAX(touched->newest, time);
	if (unlikely(time < touched->seen_since))
		touched_clear_seen(touched);
}

static inline bool touched_has_seen(const struct touched *touched, u64 page)
{
	return touched->seen[page & touched->seen_mask] == page;
}

void touched_note(struct touched_set *set, struct touched *touched, u64 page, u64 time);

/* Dates each open page by its process's newest sample. The two below need none to be open. */
void touched_close(struct buffer *open);

/* Visits the mappings in the range that may have been run before `until`; some more than once. */
void touched_visit_hits(const struct touched *touched, const struct maps *maps, u64 start, u64 end,
			u64 until, mapping_visitor *visit, void *context);

/* Forgets a process that ended at `time`, unless its pid's next owner has been seen already. */
void touched_forget(struct touched_set *set, pid_t pid, u64 time);
