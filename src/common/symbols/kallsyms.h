/* Reads a kernel's symbols, as /proc/kallsyms lists them. */
#pragma once

#include "symbols/symtab.h"

/* Fills both tables and closes `fd`. Returns the address of the symbol `ref_name`, or 0. */
u64 kallsyms_read(int fd, const char *ref_name, struct symtab *kernel, struct symtab *modules);

/* Returns true if kallsyms listed the symbol under the module that is mapped as `path`. */
bool kallsyms_is_in_module(const struct symtab *modules, const struct symbol *symbol,
			   const char *path);
