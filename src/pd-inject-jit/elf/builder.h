/* Collects the functions that will share an ELF image, each at a given file offset. */
#pragma once

#include "base/hash.h"
#include "pd-inject-jit/replay/function.h"

struct elf_line {
	u32 offset, number;
	u32 file; /* The source file's number, counted from 1. */
};

struct elf_function {
	u32 offset, size, name;
	u32 code, code_size;
	u32 nr_lines; /* Each function's lines and eh_frame follow the previous function's. */
	u32 eh_frame_size;
	u32 column; /* The DWARF column of all its lines (see viewers.h), or 0. */
};

struct elf_source_file {
	u32 number;
	UT_hash_handle hh;
	char name[];
};

/* A zeroed builder is empty. */
struct elf_builder {
	u64 low, high; /* The range of the functions' file offsets. */
	struct maps *occupied;
	bool has_code;
	bool has_source_lines; /* Whether any line is real, and not a dummy to carry a column. */

	struct elf_function *functions;
	size_t nr_functions;
	struct elf_line *lines;
	size_t nr_lines;
	struct elf_source_file *files;
	struct buffer names, code, eh_frames;
};

void builder_release(struct elf_builder *builder);

void builder_add(struct elf_builder *builder, const struct jit_function *function,
		 const struct function_contents *contents, struct span eh_frame, u32 offset,
		 u16 column);

/* Returns the bytes of memory that the builder holds. */
size_t builder_size(const struct elf_builder *builder);

/* Returns the string's offset in the ELF string table. */
u32 string_table_add(struct buffer *table, const char *string);
