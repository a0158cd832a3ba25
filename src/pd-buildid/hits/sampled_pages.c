#include "sampled_pages.h"

#include <utlist.h>

#include "machine/change.h"
#include "stream/order.h"

#define FIRST_SLOTS 4
#define FIRST_LOG_CAPACITY 8
#define MIN_LOG_GROWTH 56

/* The limit is needed because broken frame pointers give endless random addresses. */
#define MAX_SLOTS (11 * MIB / sizeof(struct page_use))

/* When all logs together reach this size, they are merged. */
#define MAX_LOGGED (6 * MIB / sizeof(struct log_entry))

/* A visit reads a whole log, so one that is visited more often than this is merged. */
#define MAX_LOG_VISITS 4

/* A process that has had this many largest binaries has the pages of any others listed. */
#define MAX_RANGES 4

static void drop_log(struct process_pages *process)
{
	struct page_logs *logs = process->set->logs;

	if (!process->log)
		return;
	DL_DELETE(logs->processes, process);
	logs->capacity -= process->log_capacity;
	free(process->log);
	process->log = NULL;
	process->log_length = process->log_capacity = process->nr_log_visits = 0;
}

static void process_pages_free(struct process_pages *process)
{
	struct sampled_pages *set = process->set;

	set->before_free(set->context, process);
	drop_log(process);
	set->nr_slots -= process->nr_slots;
	set->recent[(u32)process->pid % NR_RECENT] = NULL;
	free(process->slots);
	free(process->ranges);
	free(process);
}

void sampled_pages_release(struct sampled_pages *set)
{
	HASH_RELEASE(set->by_pid, process_pages_free);
}

struct process_pages *sampled_pages_find(struct sampled_pages *set, pid_t pid)
{
	struct process_pages **recent = &set->recent[(u32)pid % NR_RECENT];

	if (!*recent || (*recent)->pid != pid)
		HASH_FIND_INT(set->by_pid, &pid, *recent);
	return *recent;
}

struct process_pages *sampled_pages_findnew(struct sampled_pages *set, pid_t pid)
{
	struct process_pages *process = sampled_pages_find(set, pid);

	if (process)
		return process;
	process = HASH_FINDNEW(set->by_pid, pid, &pid, sizeof(pid));
	process->set = set;
	process->cache = pid == KERNEL_PID ? &set->logs->kernel_cache : &set->logs->user_cache;
	process_pages_close(process);
	return process;
}

void sampled_pages_forget(struct sampled_pages *set, pid_t pid, u64 time)
{
	struct process_pages *process = sampled_pages_find(set, pid);

	if (!process || process->newest > time)
		return;
	HASH_DEL(set->by_pid, process);
	process_pages_free(process);
}

void process_pages_close(struct process_pages *process)
{
	if (process->log_length && process->log[process->log_length - 1].page)
		process->log[process->log_length++] = (struct log_entry){ .time = process->newest };
	process->open_tag = CLOSED_TAG;
	process->open_since = 0;
}

/* Returns the slot that holds `page`, or the free slot where the page belongs. */
static struct page_use *slot_of(const struct process_pages *process, u64 page)
{
	size_t i = hash_slot(page, __builtin_ctz(process->nr_slots));

	while (process->slots[i].page != page && process->slots[i].page)
		i = (i + 1) & (process->nr_slots - 1);
	return &process->slots[i];
}

static void grow_table(struct process_pages *process)
{
	auto_free struct page_use *old = process->slots;
	const size_t nr_old = process->nr_slots;

	process->nr_slots = MAX(2 * nr_old, FIRST_SLOTS);
	process->slots = xzalloc(process->nr_slots * sizeof(*old));
	process->set->nr_slots += process->nr_slots - nr_old;
	for (size_t i = 0; i < nr_old; i++)
		if (old[i].page)
			*slot_of(process, old[i].page) = old[i];
}

static void add_to_table(struct process_pages *process, const struct page_use *use)
{
	struct sampled_pages *set = process->set;
	struct page_use *known = slot_of(process, use->page);

	if (known->page) {
		known->first = MIN(known->first, use->first);
		known->last = MAX(known->last, use->last);
		known->nr_samples += use->nr_samples;
		known->marks |= use->marks;
		return;
	}
	if (2 * process->count >= process->nr_slots) {
		if (set->nr_slots + process->nr_slots > MAX_SLOTS) {
			process->hits_everything = true;
			return;
		}
		grow_table(process);
	}
	*slot_of(process, use->page) = *use;
	process->count++;
	set->on_new_page(set->context, process->pid, use);
}

/* The entries are taken in order, so that `on_new_page` is given a page's first use. */
static void merge_log(struct process_pages *process)
{
	process_pages_close(process);
	if (!process->nr_slots)
		grow_table(process);
	for (size_t end = 0, next = 0; end < process->log_length; end++) {
		if (process->log[end].page)
			continue;
		for (; next < end; next++) {
			const struct log_entry entry = process->log[next];

			add_to_table(process, &(struct page_use){ entry.page, entry.time,
								  process->log[end].time,
								  entry.nr_samples, entry.marks });
		}
		next++;
	}
	drop_log(process);
}

void page_logs_merge(struct page_logs *logs, u64 time)
{
	for (struct process_pages *process = logs->processes, *next; process; process = next) {
		next = process->next;
		if (process->log[0].time <= time)
			merge_log(process);
	}
}

static void grow_log(struct process_pages *process)
{
	struct page_logs *logs = process->set->logs;
	size_t added;

	if (logs->capacity + process->log_capacity > MAX_LOGGED)
		page_logs_merge(logs, END_OF_TIME);
	if (!process->log)
		DL_APPEND(logs->processes, process);
	added = process->log ? MAX(process->log_capacity, MIN_LOG_GROWTH) : FIRST_LOG_CAPACITY;
	logs->capacity += added;
	process->log_capacity += added;
	process->log = xresize(process->log, process->log_capacity, sizeof(*process->log));
}

static u64 new_tag(struct page_logs *logs)
{
	if (logs->last_tag + FIRST_TAG == CLOSED_TAG) {
		for (struct process_pages *other = logs->processes; other; other = other->next)
			process_pages_close(other);
		memset(logs->user_cache.keys, 0, sizeof(logs->user_cache.keys));
		memset(logs->kernel_cache.keys, 0, sizeof(logs->kernel_cache.keys));
		logs->last_tag = 0;
	}
	return logs->last_tag += FIRST_TAG;
}

void process_pages_open(struct process_pages *process)
{
	if (!process_pages_has_room(process))
		grow_log(process);
	if (process->open_tag == CLOSED_TAG)
		process->open_tag = new_tag(process->set->logs);
}

static struct range_use *find_use(const struct process_pages *process,
				  const struct largest_range *range)
{
	for (size_t i = 0; i < process->nr_ranges; i++)
		if (process->ranges[i].range.since == range->since &&
		    process->ranges[i].range.start == range->start &&
		    process->ranges[i].range.size == range->size)
			return &process->ranges[i];
	return NULL;
}

bool process_pages_takes_range(const struct process_pages *process,
			       const struct largest_range *range)
{
	return process->nr_ranges < MAX_RANGES || find_use(process, range);
}

void process_pages_note_range(struct process_pages *process, const struct range_use *use)
{
	const u64 middle = (use->range.start + use->range.size / 2) >> PAGE_BITS;
	struct range_use *known = find_use(process, &use->range);
	const struct sampled_pages *set = process->set;

	if (!known) {
		ARRAY_APPEND(process->ranges, process->nr_ranges, *use);
		set->on_new_page(set->context, process->pid,
				 &(struct page_use){ middle, use->first });
		return;
	}
	known->first = MIN(known->first, use->first);
	known->last = MAX(known->last, use->last);
	known->last_sample = MAX(known->last_sample, use->last_sample);
	known->nr_samples += use->nr_samples;
}

/* Visits the mappings that a page's use might have hit, and returns the marks for the page. */
static enum page_marks match_page(struct hit_search *search, u64 page, u64 last, bool has_samples)
{
	const u64 end = MIN(search->end, (page + 1) << PAGE_BITS);
	enum page_marks marks = 0;

	for (u64 at = MAX(search->start, page << PAGE_BITS); at < end; at = search->found->end) {
		if (!search->found || at < search->found->start || at >= search->found->end) {
			const struct mapping *next = maps_find_overlap(search->maps, at, end);

			if (!next)
				break;
			search->found = next;
		}
		if (search->found->since <= last)
			marks |= search->visit(search->context, search->found, has_samples);
	}
	return marks;
}

static inline bool may_matter(const struct hit_search *search, u64 page, u64 nr_samples)
{
	return (nr_samples != 0) | (page - search->first_caller_page < search->nr_caller_pages);
}

static void match_log(struct hit_search *search, const struct process_pages *process)
{
	u64 last = 0;

	for (size_t i = process->log_length; i--;) {
		struct log_entry *entry = &process->log[i];

		if (!entry->page)
			last = entry->time;
		else if (entry->time <= search->until &&
			 may_matter(search, entry->page, entry->nr_samples))
			entry->marks |= match_page(search, entry->page, last, entry->nr_samples);
	}
}

static void match_slot(struct hit_search *search, struct page_use *use)
{
	if (use->page && use->first <= search->until &&
	    may_matter(search, use->page, use->nr_samples))
		use->marks |= match_page(search, use->page, use->last, use->nr_samples);
}

static void match_range(const struct hit_search *search, struct range_use *use)
{
	const u64 end = MIN(search->end, use->range.start + use->range.size);
	const struct mapping *mapping;

	if (use->first > search->until)
		return;
	for (u64 at = MAX(search->start, use->range.start);
	     (mapping = maps_find_overlap(search->maps, at, end)); at = mapping->end) {
		const bool has_samples = use->nr_samples && !mapping->is_data &&
					 mapping->since <= use->last_sample &&
					 use->last_sample <= search->until;
		enum page_marks marks;

		if (mapping->since > use->last)
			continue;
		marks = search->visit(search->context, mapping, has_samples);
		/* The samples may be in any code that the range held at the time of the last one.
		 */
		if (marks && has_samples)
			use->marks = use->marks ? use->marks & marks : marks;
	}
}

static void match_any(void *context, const struct mapping *mapping)
{
	const struct hit_search *search = context;

	search->visit(search->context, mapping, false);
}

void process_pages_visit(struct process_pages *process, struct hit_search search)
{
	const u64 first_page = search.start >> PAGE_BITS, last_page = search.end >> PAGE_BITS;

	process_pages_close(process);
	if (process->log && ++process->nr_log_visits > MAX_LOG_VISITS)
		merge_log(process);
	if (process->hits_everything)
		maps_visit(search.maps, search.start, search.end, match_any, &search);
	for (size_t i = 0; i < process->nr_ranges; i++)
		match_range(&search, &process->ranges[i]);
	match_log(&search, process);
	if (last_page - first_page < process->nr_slots)
		for (u64 page = first_page; page <= last_page; page++)
			match_slot(&search, slot_of(process, page));
	else
		for (size_t i = 0; i < process->nr_slots; i++)
			match_slot(&search, &process->slots[i]);
}

static inline void count_use(struct sample_counts *counts, u64 nr_samples, enum page_marks marks)
{
	counts->all += nr_samples;
	counts->unmapped += marks & HAD_MAPPING ? 0 : nr_samples;
	counts->in_binaries += marks & HAD_BINARY ? nr_samples : 0;
}

struct sample_counts process_pages_count_samples(const struct process_pages *process)
{
	struct sample_counts counts = { 0 };

	for (size_t i = 0; i < process->log_length; i++)
		count_use(&counts, process->log[i].nr_samples, process->log[i].marks);
	for (size_t i = 0; i < process->nr_slots; i++)
		count_use(&counts, process->slots[i].nr_samples, process->slots[i].marks);
	for (size_t i = 0; i < process->nr_ranges; i++)
		count_use(&counts, process->ranges[i].nr_samples, process->ranges[i].marks);
	return counts;
}
