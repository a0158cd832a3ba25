/* Reads where an ELF file has its code, and the symbols of that code. */
#pragma once

#include "buildid/elf_file.h"
#include "symbols/symtab.h"

struct code_section {
	u64 offset, address, size;
};

/* A kernel module's sections get the addresses that they would have if it were loaded at 0. */
struct code_layout {
	struct code_section *sections; /* Indexed by number. The size is 0 unless it is code. */
	size_t count;
};

void code_layout_read(struct code_layout *layout, Elf *elf);

/* Turns a file offset into an address. Returns false if there is no code at that offset. */
bool code_layout_address(const struct code_layout *layout, u64 offset, u64 *address);

/* Returns true for a small file whose holes or overlapping sections claim huge tables. */
bool elf_overstates_tables(Elf *elf, int fd);

/* Adds the symbols of the file that is open as `fd`. Returns false if it is stripped. */
bool elf_add_symbols(Elf *elf, int fd, struct symtab *symtab);

/* Fills and seals `stubs` with NAME@plt for each PLT stub. `symtab` has the binary's symbols. */
void plt_read(Elf *elf, int fd, const struct symtab *symtab, struct symtab *stubs);
