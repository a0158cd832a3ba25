/*
 * One ELF file for a draft's functions: their code in .text, where an address
 * equals its file offset, a sized symbol for each, their source lines, and
 * their unwinding tables.
 */
#pragma once

#include "builder.h"
#include "buildid/cache.h"

/* What the MMAP2 records need to know. */
struct image {
	struct build_id id;
	char *path;		 /* NULL if it could not be written */
	u64 origin;		 /* a position minus this is a file offset */
	u64 tables, tables_size; /* the position of the unwinding tables, if it has them */
};

struct image_options {
	const struct cache *cache;
	pid_t pid;
	int source; /* the open dump or map */
	u32 elf_machine;
	bool swap;
};

/*
 * Writes the image into the cache. If the draft keeps addresses, image->tables
 * must be set. perf reads a file's symbols once, so it cannot grow later.
 */
must_check struct error *image_seal(const struct draft *draft, const struct image_options *options,
				    struct image *image);
