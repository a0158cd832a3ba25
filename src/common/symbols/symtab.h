/* A table that finds symbols by address. */
#pragma once

#include "base/buffer.h"

struct symbol {
	u64 start, end;
	u32 name;	       /* The offset of the name in the table's strings. */
	u32 rank;	       /* Of the symbols at one address, the highest rank wins. */
	const char *demangled; /* The demangled name, or NULL until it is needed. */
};

/* A zeroed table is empty. Add all symbols and seal the table before finding any. */
struct symtab {
	struct symbol *symbols; /* They stay in the order in which they were added. */
	size_t count, capacity;
	struct buffer strings;
	struct symbol_index *index; /* This is NULL until a table that has symbols is sealed. */

	/*
	 * Of C++ or Rust functions that share their code, keep the last, as llvm-symbolizer
	 * does.
	 */
	bool keeps_last_mangled;
};

void symtab_release(struct symtab *symtab);

/* Makes room for `count` more symbols at once, which is cheaper than growing. */
void symtab_reserve(struct symtab *symtab, size_t count);

/* Adds a symbol. It ends at `end`, or at the next symbol if that comes first. */
void symtab_add(struct symtab *symtab, u64 start, u64 end, const char *name, u32 rank);

/* Adds a symbol whose name is in the table's strings already, at offset `name`. */
static inline void symtab_add_named(struct symtab *symtab, u64 start, u64 end, u64 name, u32 rank)
{
	if (unlikely(symtab->count == symtab->capacity))
		symtab_reserve(symtab, 1);
	if (name <= UINT32_MAX)
		symtab->symbols[symtab->count++] = (struct symbol){ start, end, name, rank };
}

void symtab_seal(struct symtab *symtab);

/* This bit of a rank says that the symbol has a size, so `end` is more than an upper bound. */
#define RANK_SIZED (1U << 31)

/* Several threads may search one table. */
struct symbol *symtab_find(const struct symtab *symtab, u64 address);

static inline const char *symtab_name(const struct symtab *symtab, const struct symbol *symbol)
{
	return (const char *)symtab->strings.data + symbol->name;
}
