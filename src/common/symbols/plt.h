/* Names the PLT stubs, through which an x86-64 binary calls other libraries. */
#pragma once

#include "buildid/elf_file.h"
#include "symbols/symtab.h"

/* Fills and seals `stubs` with a NAME@plt for each stub. `symtab` has the binary's own symbols. */
void plt_read(Elf *elf, int fd, const struct symtab *symtab, struct symtab *stubs);
