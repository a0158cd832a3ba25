/*
 * Reads a kernel's symbols, as /proc/kallsyms lists them. The kernel lists its own by address, so
 * of a large saved copy only the pages that samples need are parsed. Threads may share a kallsyms.
 */
#pragma once

#include "symbols/symtab.h"

/* Takes over `fd`. Sets `ref_address` to the address of the symbol `ref_name`, or to 0. */
struct kallsyms *kallsyms_open(int fd, const char *ref_name, u64 *ref_address);
void kallsyms_free(struct kallsyms *kallsyms);

/* Returns a table that has the kernel's own symbols for `address` and for the byte before it. */
const struct symtab *kallsyms_around(struct kallsyms *kallsyms, u64 address);

const struct symtab *kallsyms_modules(struct kallsyms *kallsyms);

/* Returns true if kallsyms listed the symbol under the module that is mapped as `path`. */
bool kallsyms_is_in_module(const struct symtab *modules, const struct symbol *symbol,
			   const char *path);
