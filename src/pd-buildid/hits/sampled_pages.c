#include "sampled_pages.h"

#define FIRST_BITS 2
#define MAX_SEEN_BITS 10

/* The limit is needed because broken frame pointers give endless random addresses. */
#define MAX_SLOTS (11 * MIB / sizeof(struct page_use))

struct open_page {
	struct process_pages *process;
	u64 page;
};

static void process_pages_free(struct process_pages *process)
{
	free(process->slots);
	free(process->seen);
	free(process);
}

void sampled_pages_release(struct sampled_pages *set)
{
	for (struct process_pages *process = set->by_pid; process && set->before_free;
	     process = process->hh.next)
		set->before_free(set->context, process);
	HASH_RELEASE(set->by_pid, process_pages_free);
}

struct process_pages *sampled_pages_find(const struct sampled_pages *set, pid_t pid)
{
	struct process_pages *process;

	HASH_FIND_INT(set->by_pid, &pid, process);
	return process;
}

void process_pages_clear_seen(struct process_pages *process)
{
	memset(process->seen, 0, (process->seen_mask + 1) * sizeof(*process->seen));
	process->seen_since = 0;
}

static void resize(struct sampled_pages *set, struct process_pages *process, unsigned int bits)
{
	auto_free struct page_use *old = process->slots;
	size_t old_size = old ? BIT(process->bits) : 0;

	process->bits = bits;
	process->slots = xzalloc(sizeof(*old) << bits);
	set->nr_slots += BIT(bits) - old_size;
	for (size_t i = 0; i < old_size; i++)
		if (old[i].page)
			*process_pages_slot(process, old[i].page) = old[i];

	/* While memory allows, `seen` is kept sparse, so that few pages collide in it. */
	if (set->nr_slots < MAX_SLOTS / 8)
		bits += 2;
	process->seen_mask = BIT(MIN(bits, MAX_SEEN_BITS)) - 1;
	process->seen = xresize(process->seen, process->seen_mask + 1, sizeof(*process->seen));
	process_pages_clear_seen(process);
}

struct process_pages *sampled_pages_findnew(struct sampled_pages *set, pid_t pid)
{
	struct process_pages *process = HASH_FINDNEW(set->by_pid, pid, &pid, sizeof(pid));

	if (!process->slots)
		resize(set, process, FIRST_BITS);
	return process;
}

/* Returns NULL if there is no room for the page. */
static struct page_use *add_page(struct sampled_pages *set, struct process_pages *process, u64 page,
				 u64 time)
{
	struct page_use *use;

	if (2 * process->count >= BIT(process->bits)) {
		if (set->nr_slots + BIT(process->bits) > MAX_SLOTS) {
			process->hits_everything = true;
			return NULL;
		}
		resize(set, process, process->bits + 1);
	}
	use = process_pages_slot(process, page);
	*use = (struct page_use){ page, time };
	process->count++;
	return use;
}

bool sampled_pages_note(struct sampled_pages *set, struct process_pages *process, u64 page,
			u64 time)
{
	struct page_use *use = process_pages_slot(process, page);
	const bool is_new = !use->page;

	if (!page || (is_new && !(use = add_page(set, process, page, time))))
		return false;
	use->first = MIN(use->first, time);
	if (use->last != END_OF_TIME)
		buffer_put(set->open, &(struct open_page){ process, page },
			   sizeof(struct open_page));
	use->last = END_OF_TIME;
	process->seen[page & process->seen_mask] = page;
	process->seen_since = MAX(process->seen_since, use->first);
	return is_new;
}

void sampled_pages_close(struct buffer *open)
{
	const struct open_page *pages = (const void *)open->data;

	for (size_t i = 0; i < open->size / sizeof(*pages); i++) {
		struct process_pages *process = pages[i].process;

		process_pages_slot(process, pages[i].page)->last = process->newest;
		process->seen[pages[i].page & process->seen_mask] = 0;
	}
	open->size = 0;
}

struct hit_search {
	const struct maps *maps;
	u64 start, end, until;
	page_visitor *visit;
	void *context;
	struct page_use *use;
	const struct mapping *last; /* The last mapping found. Most pages lie in the same one. */
};

static void match_mapping(void *context, const struct mapping *mapping)
{
	struct hit_search *search = context;

	search->last = mapping;
	if (mapping->since <= search->use->last)
		search->visit(search->context, search->use, mapping);
}

static void match_page(struct hit_search *search, struct page_use *use)
{
	const u64 start = MAX(search->start, use->page << PAGE_BITS);
	const u64 end = MIN(search->end, (use->page + 1) << PAGE_BITS);

	if (!use->page || use->first > search->until || start >= end)
		return;
	search->use = use;
	if (search->last && search->last->start <= start && end <= search->last->end)
		match_mapping(search, search->last);
	else
		maps_visit(search->maps, start, end, match_mapping, search);
}

void process_pages_visit_uses(const struct process_pages *process, const struct maps *maps,
			      u64 start, u64 end, u64 until, page_visitor *visit, void *context)
{
	struct hit_search search = { maps, start, end, until, visit, context };
	u64 first_page = start >> PAGE_BITS, last_page = end >> PAGE_BITS;

	if (last_page - first_page < BIT(process->bits))
		for (u64 page = first_page; page <= last_page; page++)
			match_page(&search, process_pages_slot(process, page));
	else
		for (size_t i = 0; i < BIT(process->bits); i++)
			match_page(&search, &process->slots[i]);
}

struct hit_visitor {
	mapping_visitor *visit;
	void *context;
};

static void visit_hit(void *context, struct page_use *use, const struct mapping *mapping)
{
	const struct hit_visitor *visitor = context;

	visitor->visit(visitor->context, mapping);
}

void process_pages_visit_hits(const struct process_pages *process, const struct maps *maps,
			      u64 start, u64 end, u64 until, mapping_visitor *visit, void *context)
{
	if (process->hits_everything)
		maps_visit(maps, start, end, visit, context);
	else
		process_pages_visit_uses(process, maps, start, end, until, visit_hit,
					 &(struct hit_visitor){ visit, context });
}

void sampled_pages_forget(struct sampled_pages *set, pid_t pid, u64 time)
{
	struct process_pages *process = sampled_pages_find(set, pid);

	if (!process || process->newest > time)
		return;
	if (set->before_free)
		set->before_free(set->context, process);
	HASH_DEL(set->by_pid, process);
	set->nr_slots -= BIT(process->bits);
	set->recent = NULL;
	process_pages_free(process);
}
