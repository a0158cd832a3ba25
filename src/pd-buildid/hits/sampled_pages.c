#include "sampled_pages.h"

#define FIRST_BITS 4
#define MAX_SEEN_BITS 10

/* Broken frame pointers give call chains of random addresses, without end. */
#define MAX_SLOTS (8 * MIB / sizeof(struct page_use))

struct open_page {
	struct touched *touched;
	u64 page;
};

static void touched_free(struct touched *touched)
{
	free(touched->slots);
	free(touched->seen);
	free(touched);
}

void touched_release(struct touched_set *set)
{
	HASH_RELEASE(set->by_pid, touched_free);
	*set = (struct touched_set){ 0 };
}

struct touched *touched_find(const struct touched_set *set, pid_t pid)
{
	struct touched *touched;

	HASH_FIND_INT(set->by_pid, &pid, touched);
	return touched;
}

/* The slot that holds `page`, or the free one where it belongs. */
static struct page_use *find_slot(const struct touched *touched, u64 page)
{
	size_t i = hash_slot(page, touched->bits);

	while (touched->slots[i].page != page && touched->slots[i].page)
		i = (i + 1) & (BIT(touched->bits) - 1);
	return &touched->slots[i];
}

void touched_clear_seen(struct touched *touched)
{
	memset(touched->seen, 0, (touched->seen_mask + 1) * sizeof(*touched->seen));
	touched->seen_since = 0;
}

static void resize(struct touched_set *set, struct touched *touched, unsigned int bits)
{
	auto_free struct page_use *old = touched->slots;
	size_t old_size = old ? BIT(touched->bits) : 0;

	touched->bits = bits;
	touched->slots = xzalloc(sizeof(*old) << bits);
	set->nr_slots += BIT(bits) - old_size;
	for (size_t i = 0; i < old_size; i++)
		if (old[i].page)
			*find_slot(touched, old[i].page) = old[i];

	touched->seen_mask = BIT(MIN(bits, MAX_SEEN_BITS)) - 1;
	touched->seen = xresize(touched->seen, touched->seen_mask + 1, sizeof(*touched->seen));
	touched_clear_seen(touched);
}

struct touched *touched_find_or_add(struct touched_set *set, pid_t pid)
{
	struct touched *touched = touched_find(set, pid);

	if (!touched) {
		touched = xzalloc(sizeof(*touched));
		touched->pid = pid;
		resize(set, touched, FIRST_BITS);
		HASH_ADD_INT(set->by_pid, pid, touched);
	}
	return touched;
}

/* NULL if there is no room for it. */
static struct page_use *add_page(struct touched_set *set, struct touched *touched, u64 page,
				 u64 time)
{
	struct page_use *use;

	/* While there is memory to spare, few pages then share a place among those seen. */
	if ((set->nr_slots < MAX_SLOTS / 8 ? 8 : 2) * touched->count >= BIT(touched->bits)) {
		if (set->nr_slots + BIT(touched->bits) > MAX_SLOTS) {
			touched->everything = true;
			return NULL;
		}
		resize(set, touched, touched->bits + 1);
	}
	use = find_slot(touched, page);
	*use = (struct page_use){ page, time };
	touched->count++;
	set->on_first_use(set->context, touched->pid, page, time);
	return use;
}

void touched_note(struct touched_set *set, struct touched *touched, u64 page, u64 time)
{
	struct page_use *use = find_slot(touched, page);

	if (!page || (!use->page && !(use = add_page(set, touched, page, time))))
		return;
	use->first = MIN(use->first, time);
	if (use->last != END_OF_TIME)
		buffer_put(set->open, &(struct open_page){ touched, page },
			   sizeof(struct open_page));
	use->last = END_OF_TIME;
	touched->seen[page & touched->seen_mask] = page;
	touched->seen_since = MAX(touched->seen_since, use->first);
}

void touched_close(struct buffer *open)
{
	const struct open_page *pages = (const void *)open->data;

	for (size_t i = 0; i < open->size / sizeof(*pages); i++) {
		struct touched *touched = pages[i].touched;

		find_slot(touched, pages[i].page)->last = touched->newest;
		touched->seen[pages[i].page & touched->seen_mask] = 0;
	}
	open->size = 0;
}

struct match {
	const struct maps *maps;
	u64 start, end, until;
	mapping_visitor *visit;
	void *context;
	const struct page_use *use;
};

static void match_mapping(void *context, const struct mapping *mapping)
{
	const struct match *match = context;

	if (mapping->since <= match->use->last)
		match->visit(match->context, mapping);
}

static void match_page(struct match *match, const struct page_use *use)
{
	if (!use->page || use->first > match->until)
		return;
	match->use = use;
	maps_visit(match->maps, MAX(match->start, use->page << PAGE_BITS),
		   MIN(match->end, (use->page + 1) << PAGE_BITS), match_mapping, match);
}

void touched_visit_hits(const struct touched *touched, const struct maps *maps, u64 start, u64 end,
			u64 until, mapping_visitor *visit, void *context)
{
	struct match match = { maps, start, end, until, visit, context };
	u64 first_page = start >> PAGE_BITS, last_page = end >> PAGE_BITS;

	if (touched->everything)
		maps_visit(maps, start, end, visit, context);
	else if (last_page - first_page < BIT(touched->bits))
		for (u64 page = first_page; page <= last_page; page++)
			match_page(&match, find_slot(touched, page));
	else
		for (size_t i = 0; i < BIT(touched->bits); i++)
			match_page(&match, &touched->slots[i]);
}

void touched_forget(struct touched_set *set, pid_t pid, u64 time)
{
	struct touched *touched = touched_find(set, pid);

	if (!touched || touched->newest > time)
		return;
	HASH_DEL(set->by_pid, touched);
	set->nr_slots -= BIT(touched->bits);
	set->recent = NULL;
	touched_free(touched);
}
