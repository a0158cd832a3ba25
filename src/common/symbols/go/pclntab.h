/*
 * Reads the table of functions, lines and inlined calls that every Go program keeps for its own
 * stack traces, even when it is stripped. The format is in Go's src/runtime/symtab.go.
 */
#pragma once

#include "base/intern.h"
#include "symbols/source_frame.h"
#include "symbols/symtab.h"

/* Each format is named after the first release of Go that wrote it. */
enum pclntab_version {
	GO_1_2 = 1,
	GO_1_16,
	GO_1_18,
	GO_1_20
};

/* A zeroed table is empty. */
struct pclntab {
	struct buffer bytes; /* The table, anything that follows it in its section, and a NUL. */
	enum pclntab_version version;
	u8 instruction_size, word_size;
	u64 nr_functions;

	/* These are the offsets of the table's parts in `bytes`. */
	u64 names, units, files, pc_values, function_index, functions;

	/* From Go 1.18 on, the program's moduledata gives these two. */
	u64 text;		/* The address from which functions are counted. */
	struct buffer funcdata; /* The bytes at go:func.*, which hold the inlined calls. */
};

void pclntab_release(struct pclntab *table);

/* Returns true if the bytes at `c` could start a table. */
bool pclntab_has_magic(struct cursor c);

/* Reads the header at the start of table->bytes. Returns false if it is not a table's header. */
bool pclntab_read_header(struct pclntab *table);

/* Returns where function number `index` starts. The last function ends at `nr_functions`. */
u64 pclntab_function_start(const struct pclntab *table, u64 index);

void pclntab_add_symbols(const struct pclntab *table, struct symtab *symtab);

/* Appends the address's source frames to `frames`: one at most, unless `wants_inlined` is set. */
void pclntab_find_source(const struct pclntab *table, u64 address, bool wants_inlined,
			 struct string_pool *strings, struct buffer *frames);
