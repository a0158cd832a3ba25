/* Finds the pclntab in a Go program, however the program was linked. */
#pragma once

#include "buildid/elf_file.h"
#include "symbols/go/pclntab.h"

/* Fills a zeroed table from the file that is open as `fd`. Returns false if it has no pclntab. */
bool go_program_read(struct pclntab *table, Elf *elf, int fd, bool wants_inlined);
