/* Symbols by address. */
#pragma once

#include "base/buffer.h"

struct symbol {
	u64 start, end;
	u32 name;	   /* where it is in the table's strings */
	u32 rank;	   /* of several at one address, the highest names it */
	const char *shown; /* NULL until it is needed */
};

/* All zero is empty. Add, then seal, then find. */
struct symtab {
	struct symbol *symbols;
	size_t count, capacity;
	struct buffer strings;
};

void symtab_release(struct symtab *symtab);

/* Makes room for so many more at once, which is cheaper than growing. */
void symtab_reserve(struct symtab *symtab, size_t count);

/* An unsized symbol ends at the next one, if that comes before `end`. */
void symtab_add(struct symtab *symtab, u64 start, u64 end, const char *name, u32 rank);
/* Likewise, with a name that is among the strings already. */
void symtab_add_named(struct symtab *symtab, u64 start, u64 end, u64 name, u32 rank);

void symtab_seal(struct symtab *symtab);

/* The top bit of a rank: `end` is the symbol's own, and not a bound. */
#define RANK_SIZED (1U << 31)

struct symbol *symtab_find(const struct symtab *symtab, u64 address);

static inline const char *symtab_name(const struct symtab *symtab, const struct symbol *symbol)
{
	return (const char *)symtab->strings.data + symbol->name;
}
