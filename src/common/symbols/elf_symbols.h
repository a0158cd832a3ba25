/* The code in an ELF file, and its symbols. */
#pragma once

#include "buildid/elf_file.h"
#include "symbols/symtab.h"

struct code_section {
	u64 offset, address, size;
};

/* All zero is empty. A module's code has the addresses that it would have if loaded at 0. */
struct code_layout {
	struct code_section *sections;
	size_t count;
};

void code_layout_read(struct code_layout *layout, Elf *elf);

/* False if there is no code at that offset in the file. */
bool code_layout_address(const struct code_layout *layout, u64 offset, u64 *address);

/* Through holes or overlaps, a small file can claim tables that take gigabytes to read. */
bool elf_overstates_tables(Elf *elf, int fd);

/* Adds the symbols of a binary or of its debug file, which is open as `fd`. */
void elf_add_symbols(Elf *elf, int fd, struct symtab *symtab);
