/*
 * The functions that will share an image. Each has a position, which is its file
 * offset plus the image's origin.
 *
 * Usually they are packed densely. An unwinder, though, needs all mappings of a
 * file to have one bias, so for captures with user stacks a function's position
 * is its address, and the file has holes.
 */
#pragma once

#include "base/buffer.h"
#include "base/hash.h"
#include "machine/maps.h"
#include "pd-inject-jit/jitdump/debug_info.h"

/* A draft is kept in memory, so it is sealed at about this size. */
#define FULL_DRAFT_SIZE (8 * MIB)

struct function {
	const char *name;
	u64 address, size;
	const u8 *code; /* NULL if it is not known */
	const struct source_line *lines;
	size_t nr_lines;
	struct span eh_frame;
};

struct drafted_line {
	u32 offset, number;
	u32 file; /* counted from 1 */
};

struct drafted_function {
	u64 position;
	u32 size, name;
	u32 code, code_size;
	u32 nr_lines; /* they follow those of the function before, as does its eh_frame */
	u32 eh_frame_size;
};

struct source_file {
	u32 number;
	UT_hash_handle hh;
	char name[];
};

/* All zero is empty and dense. */
struct draft {
	bool keeps_addresses;
	u64 low, high; /* positions */
	struct maps *occupied;

	struct drafted_function *functions;
	size_t nr_functions;
	struct drafted_line *lines;
	size_t nr_lines;
	struct source_file *files;
	struct buffer names, code, eh_frames;
};

void draft_release(struct draft *draft);

/* Can a draft that keeps addresses take this too? It must be near the others, and over none. */
bool draft_has_room(const struct draft *draft, u64 address, u64 size);

/* Returns the function's position. Its size must fit 32 bits. */
u64 draft_add(struct draft *draft, const struct function *function);

/* The memory that it takes. */
size_t draft_size(const struct draft *draft);

/* Adds to an ELF string table, which starts with the empty string. Returns the offset. */
u32 string_table_add(struct buffer *table, const char *string);
