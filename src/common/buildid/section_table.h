/*
 * Gives an ELF file new section headers and section names, after its other contents. libelf could
 * do that only by writing the whole file, holes included.
 */
#pragma once

#include "base/buffer.h"
#include "buildid/elf_file.h"

/* A zeroed table may be released. */
struct section_table {
	GElf_Ehdr file;
	bool is_64_bit, swap;
	GElf_Shdr *headers; /* The caller may change these. There is always a section 0. */
	size_t count;
	struct buffer names;
};

/* Returns false and errno if `elf` is NULL or unreadable. The table does not refer to `elf`. */
must_check bool section_table_read(struct section_table *table, Elf *elf);
void section_table_release(struct section_table *table);

/* Returns the value for sh_name. */
u32 section_table_add_name(struct section_table *table, const char *name);
void section_table_add(struct section_table *table, GElf_Shdr header);

/* Writes the table from `offset` on, and points the file's header to it. Call this only once. */
must_check bool section_table_write(struct section_table *table, int fd, u64 offset);
