#include "symbols/symtab.h"

#include "base/alloc.h"
#include "base/os/lock.h"

#define SYMBOLS_PER_STRETCH 16

/*
 * Samples hit few of a large binary's functions, so sorting them all would be wasted. The addresses
 * are cut into equal stretches, and a stretch's symbols are sorted when it is first searched.
 */
struct symbol_index {
	pthread_mutex_t lock;
	u64 lowest;
	unsigned int shift; /* A stretch has 2^shift addresses. */
	size_t nr_stretches;
	u32 *order; /* The symbols' numbers, one stretch after another. */
	struct stretch {
		u32 first; /* Where its part of `order` starts. */
		bool is_sorted;
	} stretches[]; /* One more marks the end. */
};

void symtab_release(struct symtab *symtab)
{
	if (symtab->index)
		free(symtab->index->order);
	free(symtab->index);
	free(symtab->symbols);
	buffer_release(&symtab->strings);
	*symtab = (struct symtab){ 0 };
}

void symtab_reserve(struct symtab *symtab, size_t count)
{
	if (count <= symtab->capacity - symtab->count)
		return;
	symtab->capacity = MAX(symtab->count + count, 2 * symtab->capacity);
	symtab->symbols = xresize(symtab->symbols, symtab->capacity, sizeof(*symtab->symbols));
}

void symtab_add(struct symtab *symtab, u64 start, u64 end, const char *name, u32 rank)
{
	symtab_add_named(symtab, start, end, symtab->strings.size, rank);
	buffer_put(&symtab->strings, name, strlen(name) + 1);
}

static struct stretch *stretch_of(struct symbol_index *index, u64 address)
{
	return &index->stretches[MIN((address - index->lowest) >> index->shift,
				     index->nr_stretches - 1)];
}

static struct symbol_index *new_index(const struct symtab *symtab)
{
	const size_t count = symtab->count / SYMBOLS_PER_STRETCH + 2;
	struct symbol_index *index =
		xzalloc(sizeof(*index) + (count + 1) * sizeof(*index->stretches));
	u64 lowest = UINT64_MAX, highest = 0;

	for (size_t i = 0; i < symtab->count; i++) {
		lowest = MIN(lowest, symtab->symbols[i].start);
		highest = MAX(highest, symtab->symbols[i].start);
	}
	while ((highest - lowest) >> index->shift >= count)
		index->shift++;
	index->lowest = lowest;
	index->nr_stretches = count;
	index->order = xresize(NULL, symtab->count, sizeof(*index->order));
	return index;
}

void symtab_seal(struct symtab *symtab)
{
	struct symbol_index *index;

	if (!symtab->count)
		return;
	index = symtab->index = new_index(symtab);
	/* In this counting sort, each `first` starts at its stretch's end and moves down. */
	for (size_t i = 0; i < symtab->count; i++)
		stretch_of(index, symtab->symbols[i].start)->first++;
	for (size_t i = 0; i < index->nr_stretches; i++)
		index->stretches[i + 1].first += index->stretches[i].first;
	for (size_t i = symtab->count; i--;)
		index->order[--stretch_of(index, symtab->symbols[i].start)->first] = i;
}

static bool is_mangled(const char *name)
{
	return name[0] == '_' && (name[1] == 'Z' || name[1] == 'R');
}

/*
 * Returns true if `a` is a better name than its alias `b`, which was added earlier. Among aliases
 * of one rank, perf prefers fewer leading underscores, then the longer name.
 */
static bool is_better(const struct symtab *symtab, const struct symbol *a, const struct symbol *b)
{
	const char *ours = symtab_name(symtab, a), *theirs = symtab_name(symtab, b);

	if (symtab->keeps_last_mangled && (a->rank & RANK_SIZED) && is_mangled(ours) &&
	    is_mangled(theirs))
		return true;
	if (a->rank != b->rank)
		return a->rank > b->rank;
	if (strspn(ours, "_") != strspn(theirs, "_"))
		return strspn(ours, "_") < strspn(theirs, "_");
	return strlen(ours) > strlen(theirs);
}

static int compare_symbols(const void *one, const void *other, void *list)
{
	const struct symbol *a = (struct symbol *)list + *(const u32 *)one;
	const struct symbol *b = (struct symbol *)list + *(const u32 *)other;

	return a->start != b->start ? COMPARE(a->start, b->start) : COMPARE(a, b);
}

/* Sorts the stretch unless that is done. Of several aliases, the last place gets the best. */
static void sort_stretch(const struct symtab *symtab, struct stretch *stretch)
{
	u32 *order = symtab->index->order;

	if (stretch->is_sorted)
		return;
	qsort_r(order + stretch->first, stretch[1].first - stretch->first, sizeof(*order),
		compare_symbols, symtab->symbols);
	for (u32 i = stretch->first + 1; i < stretch[1].first; i++) {
		const struct symbol *best = &symtab->symbols[order[i - 1]];
		const struct symbol *next = &symtab->symbols[order[i]];

		if (next->start == best->start && !is_better(symtab, next, best))
			order[i] = order[i - 1];
	}
	stretch->is_sorted = true;
}

/* Returns the last symbol that starts at or before the address, or NULL. */
static struct symbol *last_up_to(const struct symtab *symtab, u64 address)
{
	struct symbol_index *index = symtab->index;
	struct stretch *stretch = stretch_of(index, address);
	const u32 *order = index->order + stretch->first;
	size_t count;

	if (address < index->lowest)
		return NULL;
	sort_stretch(symtab, stretch);
	count = BISECT(i, stretch[1].first - stretch->first,
		       symtab->symbols[order[i]].start <= address);
	if (!count)
		sort_stretch(symtab, stretch_of(index, symtab->symbols[order[-1]].start));
	return &symtab->symbols[*(order + count - 1)];
}

struct symbol *symtab_find(const struct symtab *symtab, u64 address)
{
	const struct symbol *function;
	struct symbol *symbol;

	if (!symtab->index)
		return NULL;

	LOCK_SCOPE(&symtab->index->lock);
	if (!(symbol = last_up_to(symtab, address)))
		return NULL;
	/* A label inside a function takes over the rest of the function, and no more. */
	if (!(symbol->rank & RANK_SIZED) && symbol->start &&
	    (function = last_up_to(symtab, symbol->start - 1)) && (function->rank & RANK_SIZED) &&
	    symbol->start < function->end)
		return address < function->end ? symbol : NULL;
	return address < symbol->end ? symbol : NULL;
}
