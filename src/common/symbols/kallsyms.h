/* A kernel's symbols, as /proc/kallsyms lists them. */
#pragma once

#include "symbols/symtab.h"

/* Takes over `fd`. Returns the address of `anchor`, or 0. */
u64 kallsyms_read(int fd, const char *anchor, struct symtab *kernel, struct symtab *modules);

/* Was one of `modules` listed for the module that is mapped as `path`? */
bool kallsyms_is_in_module(const struct symtab *modules, const struct symbol *symbol,
			   const char *path);
