/*
 * The pages that each process was sampled in, and between which times.
 *
 * A sample can arrive before the mapping that explains it, so its page is noted at once and is
 * matched with a mapping when that mapping goes away. A doubtful match counts as a hit, which
 * costs only a needless copy.
 *
 * A noted page stays "open" until sampled_pages_close() sets the time of its last use. Further
 * samples in an open page add nothing, so one comparison can skip them.
 */
#pragma once

#include "base/buffer.h"
#include "base/hash.h"
#include "machine/maps.h"
#include "stream/order.h"

#define PAGE_BITS 12

struct page_use {
	u64 page; /* Page 0 marks a free slot. */
	u64 first;
	u64 last;	     /* The last use, or END_OF_TIME until sampled_pages_close(). */
	u64 nr_samples : 62; /* The samples whose own address, not a caller's, is in the page. */
	u64 had_mapping : 1;
	u64 had_binary : 1;
};

struct process_pages {
	pid_t pid;
	bool hits_everything; /* The callers are unknown, or the pages are too many to list. */
	u64 newest;	      /* The time of the latest sample. */
	struct page_use *slots;
	unsigned int bits;
	size_t count;
	bool runs_jit;		      /* The process has mapped a jitdump or a JIT image. */
	const struct binary *not_elf; /* A sampled file that is not ELF, or NULL. */

	u64 *seen; /* A cache of the open pages, indexed by their low bits. */
	u64 seen_mask;
	u64 seen_since; /* No page in `seen` was first used after this time. */
	UT_hash_handle hh;
};

/* A set starts with only `open` filled in. */
struct sampled_pages {
	struct process_pages *by_pid, *recent;
	size_t nr_slots;
	struct buffer *open; /* The list of open pages, which several sets may share. */

	/* If set, this hook is called before a process's pages are freed. */
	void (*before_free)(void *context, const struct process_pages *process);
	void *context;
};

void sampled_pages_release(struct sampled_pages *set);

struct process_pages *sampled_pages_find(const struct sampled_pages *set, pid_t pid);
struct process_pages *sampled_pages_findnew(struct sampled_pages *set, pid_t pid);

static inline struct process_pages *sampled_pages_of(struct sampled_pages *set, pid_t pid)
{
	if (unlikely(!set->recent || set->recent->pid != pid))
		set->recent = sampled_pages_findnew(set, pid);
	return set->recent;
}

void process_pages_clear_seen(struct process_pages *process);

/* Call this once for each sample, before noting its pages. */
static inline void process_pages_advance(struct process_pages *process, u64 time)
{
	process->newest = MAX(process->newest, time);
	if (unlikely(time < process->seen_since))
		process_pages_clear_seen(process);
}

static inline bool process_pages_has_seen(const struct process_pages *process, u64 page)
{
	return process->seen[page & process->seen_mask] == page;
}

/* Notes a sample in `page`. Returns true if that adds the page to the process's table. */
bool sampled_pages_note(struct sampled_pages *set, struct process_pages *process, u64 page,
			u64 time);

/* Returns the slot that holds `page`, or the free slot where the page belongs. */
static inline struct page_use *process_pages_slot(const struct process_pages *process, u64 page)
{
	size_t i = hash_slot(page, process->bits);

	while (process->slots[i].page != page && process->slots[i].page)
		i = (i + 1) & (BIT(process->bits) - 1);
	return &process->slots[i];
}

/* Counts a sample whose own address is in `page`, which has been noted. */
static inline void process_pages_count_sample(struct process_pages *process, u64 page)
{
	struct page_use *use = process_pages_slot(process, page);

	use->nr_samples += !!use->page;
}

/* Closes each open page, taking its process's latest sample as its last use. */
void sampled_pages_close(struct buffer *open);

/*
 * Visits the mappings in the range that might be hit by `until`. Call sampled_pages_close() first.
 */
void process_pages_visit_hits(const struct process_pages *process, const struct maps *maps,
			      u64 start, u64 end, u64 until, mapping_visitor *visit, void *context);

typedef void page_visitor(void *context, struct page_use *use, const struct mapping *mapping);

/* Works like process_pages_visit_hits(), but visits each sampled page with each of its mappings. */
void process_pages_visit_uses(const struct process_pages *process, const struct maps *maps,
			      u64 start, u64 end, u64 until, page_visitor *visit, void *context);

/*
 * Forgets a process that ended at `time`, unless its pid has later samples. Call
 * sampled_pages_close() first.
 */
void sampled_pages_forget(struct sampled_pages *set, pid_t pid, u64 time);
