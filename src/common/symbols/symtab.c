#include "symbols/symtab.h"

#include "base/alloc.h"

#define DIGIT_BITS 14

void symtab_release(struct symtab *symtab)
{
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

void symtab_add_named(struct symtab *symtab, u64 start, u64 end, u64 name, u32 rank)
{
	symtab_reserve(symtab, 1);
	if (name <= UINT32_MAX)
		symtab->symbols[symtab->count++] = (struct symbol){ start, end, name, rank };
}

void symtab_add(struct symtab *symtab, u64 start, u64 end, const char *name, u32 rank)
{
	symtab_add_named(symtab, start, end, symtab->strings.size, rank);
	buffer_put(&symtab->strings, name, strlen(name) + 1);
}

/* This is a stable radix sort, which for 100,000 symbols takes a tenth of qsort()'s time. */
static void sort_symbols(struct symtab *symtab)
{
	auto_free struct symbol *spare = xresize(NULL, symtab->count, sizeof(*spare));
	struct symbol *from = symtab->symbols, *to = spare, *emptied;
	u64 varying = 0;

	for (size_t i = 0; i < symtab->count; i++)
		varying |= symtab->symbols[i].start ^ symtab->symbols[0].start;
	for (unsigned int shift = 0; shift < 64 && varying >> shift; shift += DIGIT_BITS) {
		size_t places[BIT(DIGIT_BITS) + 1] = { 0 };

		for (size_t i = 0; i < symtab->count; i++)
			places[(from[i].start >> shift) % BIT(DIGIT_BITS) + 1]++;
		for (size_t digit = 1; digit < BIT(DIGIT_BITS); digit++)
			places[digit] += places[digit - 1];
		for (size_t i = 0; i < symtab->count; i++)
			to[places[(from[i].start >> shift) % BIT(DIGIT_BITS)]++] = from[i];
		emptied = from;
		from = to;
		to = emptied;
	}
	if (from == spare)
		memcpy(to, from, symtab->count * sizeof(*spare));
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

static bool is_sorted(const struct symtab *symtab)
{
	for (size_t i = 1; i < symtab->count; i++)
		if (symtab->symbols[i].start < symtab->symbols[i - 1].start)
			return false;
	return true;
}

void symtab_seal(struct symtab *symtab)
{
	struct symbol *symbols = symtab->symbols;
	size_t kept = 0;

	if (!is_sorted(symtab))
		sort_symbols(symtab);
	for (size_t i = 0; i < symtab->count; i++) {
		struct symbol *last = kept ? &symbols[kept - 1] : NULL;

		if (last && last->start == symbols[i].start) {
			if (is_better(symtab, &symbols[i], last))
				*last = symbols[i];
			continue;
		}
		/* A label inside a function takes over the rest of the function, and no more. */
		if (last && (last->rank & RANK_SIZED) && symbols[i].start < last->end)
			symbols[i].end = symbols[i].rank & RANK_SIZED ? symbols[i].end : last->end;
		symbols[kept++] = symbols[i];
	}
	symtab->count = kept;
}

struct symbol *symtab_find(const struct symtab *symtab, u64 address)
{
	const size_t next = BISECT(i, symtab->count, symtab->symbols[i].start <= address);

	return next && address < symtab->symbols[next - 1].end ? &symtab->symbols[next - 1] : NULL;
}
