/*
 * Collects the functions that will share an ELF image. A function's position is its file
 * offset plus a constant, the image's origin.
 *
 * Functions are usually packed densely. But an unwinder needs all mappings of a file to have
 * one bias, so for captures with user stacks a function's position is its address, and the
 * file has holes.
 */
#pragma once

#include "base/buffer.h"
#include "base/hash.h"
#include "machine/maps.h"
#include "pd-inject-jit/jitdump/debug_info.h"

/* A builder is held in memory, so its image is written at about this size. */
#define FULL_IMAGE_SIZE (8 * MIB)

struct jit_function {
	const char *name;
	u64 address, size;
	const u8 *code; /* The machine code, or NULL if it is not known. */
	const struct jit_line *lines;
	size_t nr_lines;
	struct span eh_frame;
};

struct elf_line {
	u32 offset, number;
	u32 file; /* The source file's number, counted from 1. */
};

struct elf_function {
	u64 position;
	u32 size, name;
	u32 code, code_size;
	u32 nr_lines; /* Each function's lines and eh_frame follow the previous function's. */
	u32 eh_frame_size;
};

struct elf_source_file {
	u32 number;
	UT_hash_handle hh;
	char name[];
};

struct elf_builder {
	bool keeps_addresses;
	u64 low, high; /* The range of the functions' positions. */
	struct maps *occupied;

	struct elf_function *functions;
	size_t nr_functions;
	struct elf_line *lines;
	size_t nr_lines;
	struct elf_source_file *files;
	struct buffer names, code, eh_frames;
};

static inline struct elf_builder builder_empty(bool keeps_addresses)
{
	return (struct elf_builder){ .keeps_addresses = keeps_addresses };
}

void builder_release(struct elf_builder *builder);

/* Tells whether the range is near the builder's functions and overlaps none of them. */
bool builder_has_room(const struct elf_builder *builder, u64 address, u64 size);

/* Adds a function, whose size must fit 32 bits, and returns its position. */
u64 builder_add(struct elf_builder *builder, const struct jit_function *function);

/* Returns the bytes of memory that the builder holds. */
size_t builder_size(const struct elf_builder *builder);

/* Returns the string's offset in the ELF string table. */
u32 string_table_add(struct buffer *table, const char *string);
