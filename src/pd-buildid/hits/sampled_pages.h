/*
 * The pages that each process was sampled in, and between which times.
 *
 * A sample can arrive before the mapping that explains it, so its page is noted at once and is
 * matched with a mapping when that mapping goes away. A doubtful match counts as a hit, which
 * costs only a needless copy.
 *
 * A page is first appended to its process's log, and a short process never needs more than that.
 * The log of one that goes on is merged into a table, which holds each page once. The newest
 * entries of a log are "open": the time of their last use is not set yet. Further samples in an
 * open page add no entry, so a cache of the open pages can skip them.
 *
 * The frames in a process's largest binary are noted as one range instead (machine/largest.h).
 */
#pragma once

#include "base/hash.h"
#include "machine/largest.h"

#define PAGE_BITS 12
#define OPEN_CACHE_SIZE 2048
#define NR_RECENT 64
#define MAX_LOGGED_SAMPLES 1023

/* Tags use the bits that a page's number leaves free. No key in a cache has the highest tag. */
#define FIRST_TAG BIT(64 - PAGE_BITS)
#define CLOSED_TAG (-FIRST_TAG)

/* What was mapped in a page while it was used. */
enum page_marks {
	HAD_MAPPING = 1,
	HAD_BINARY = 2,
};

struct page_use {
	u64 page; /* Page 0 marks a free slot. */
	u64 first, last;
	u64 nr_samples : 62; /* The samples whose own address, not a caller's, is in the page. */
	u64 marks : 2;
};

struct range_use {
	struct largest_range range;
	u64 first, last;	     /* `last` is 0 until the range is used. */
	u64 nr_samples, last_sample; /* These leave out the uses by callers. */
	enum page_marks marks;	     /* The marks that all of its sampled mappings have given. */
};

/* A page_use at half the size. Page 0 closes the entries before it, with their last use. */
struct log_entry {
	u64 page : 52, marks : 2, nr_samples : 10;
	u64 time;
};

/* A cache of open pages, indexed by their low bits. */
struct open_cache {
	u64 keys[OPEN_CACHE_SIZE]; /* A page, with its process's tag in the bits above it. */
	u32 log_index[OPEN_CACHE_SIZE];
};

struct process_pages {
	pid_t pid;
	bool hits_everything; /* The callers are unknown, or the pages are too many to list. */
	bool runs_jit;	      /* The process has mapped a jitdump or a JIT image. */
	const struct binary *not_elf; /* A sampled file that is not ELF, or NULL. */
	u64 newest;		      /* The time of the latest sample. */
	struct sampled_pages *set;

	struct log_entry *log;
	u32 log_length, log_capacity, nr_log_visits;
	struct process_pages *prev, *next; /* The other processes that have a log. */

	struct open_cache *cache;
	u64 open_tag;	/* Closing changes the tag, which makes the cached keys useless. */
	u64 open_since; /* No open page was first used after this time. */

	struct page_use *slots;
	u32 nr_slots, count;

	struct range_use *ranges;
	size_t nr_ranges;
	UT_hash_handle hh;
};

/* What the sets of all machines share. It starts zeroed. */
struct page_logs {
	struct process_pages *processes;
	size_t capacity;
	u64 last_tag;
	struct open_cache user_cache, kernel_cache;
};

/* The processes of one machine. A set starts with only `logs` and the hooks filled in. */
struct sampled_pages {
	struct process_pages *by_pid;
	struct process_pages *recent[NR_RECENT]; /* A cache of `by_pid`. */
	size_t nr_slots;
	struct page_logs *logs;

	/* This is called when a page enters a process's table, and for the middle of a new range.
	 */
	void (*on_new_page)(void *context, pid_t pid, const struct page_use *use);
	void (*before_free)(void *context, const struct process_pages *process);
	void *context;
};

void sampled_pages_release(struct sampled_pages *set);

struct process_pages *sampled_pages_find(struct sampled_pages *set, pid_t pid);
struct process_pages *sampled_pages_findnew(struct sampled_pages *set, pid_t pid);

/* Forgets a process that ended at `time`, unless its pid has later samples. */
void sampled_pages_forget(struct sampled_pages *set, pid_t pid, u64 time);

/* Closes the open pages, taking the process's latest sample as their last use. */
void process_pages_close(struct process_pages *process);

/* Call this once for each sample, before noting its pages. */
static inline void process_pages_advance(struct process_pages *process, u64 time)
{
	if (unlikely(time < process->open_since))
		process_pages_close(process);
	process->newest = MAX(process->newest, time);
}

static inline bool process_pages_is_open(const struct process_pages *process, u64 page)
{
	return process->cache->keys[page % OPEN_CACHE_SIZE] == (page | process->open_tag);
}

/* One entry must stay free, for process_pages_close(). */
static inline bool process_pages_has_room(const struct process_pages *process)
{
	return process->log_length + 1 < process->log_capacity;
}

/* Makes the log ready for one more open page. */
void process_pages_open(struct process_pages *process);

static force_inline void process_pages_append(struct process_pages *process, u64 page, u64 time,
					      bool is_own)
{
	if (unlikely(!process_pages_has_room(process) || process->open_tag == CLOSED_TAG))
		process_pages_open(process);
	process->cache->keys[page % OPEN_CACHE_SIZE] = page | process->open_tag;
	process->cache->log_index[page % OPEN_CACHE_SIZE] = process->log_length;
	process->log[process->log_length++] =
		(struct log_entry){ page, .nr_samples = is_own, .time = time };
	process->open_since = MAX(process->open_since, time);
}

/* Notes a use of `page`, by a sample's own address or by a caller. */
static force_inline void process_pages_note(struct process_pages *process, u64 page, u64 time,
					    bool is_own)
{
	if (!page)
		return;
	if (process_pages_is_open(process, page)) {
		struct log_entry *entry =
			&process->log[process->cache->log_index[page % OPEN_CACHE_SIZE]];

		if (!is_own)
			return;
		if (likely(entry->nr_samples < MAX_LOGGED_SAMPLES)) {
			entry->nr_samples++;
			return;
		}
	}
	process_pages_append(process, page, time, is_own);
}

/* Tells whether process_pages_note_range() has room for `range`. */
bool process_pages_takes_range(const struct process_pages *process,
			       const struct largest_range *range);

void process_pages_note_range(struct process_pages *process, const struct range_use *use);

/* Merges the logs that began by `time` into their tables. */
void page_logs_merge(struct page_logs *logs, u64 time);

/* `has_samples` is false if only callers were in the page. Returns the marks to give the page. */
typedef enum page_marks page_visitor(void *context, const struct mapping *mapping,
				     bool has_samples);

struct hit_search {
	const struct maps *maps;
	u64 start, end, until;
	u64 first_caller_page, nr_caller_pages; /* Elsewhere, only own addresses count. */
	page_visitor *visit;
	void *context;
	const struct mapping *found; /* The last mapping found. Most pages lie in the same one. */
};

/* Visits each page in the range that was used by `until`, with each mapping that it might hit. */
void process_pages_visit(struct process_pages *process, struct hit_search search);

/* The samples of a process, by the marks of their own pages. */
struct sample_counts {
	u64 all, unmapped, in_binaries;
};

struct sample_counts process_pages_count_samples(const struct process_pages *process);
