/*
 * Writes a builder's functions as one ELF file, with their code, symbols, source lines and
 * unwinding tables. An address in the file equals its offset.
 */
#pragma once

#include "builder.h"
#include "buildid/cache.h"

/* A written image, as its MMAP2 records describe it. */
struct elf_image {
	struct build_id id;
	char *path; /* The file in the cache, or NULL if writing failed. */
	u64 origin; /* The position of file offset 0 (builder.h). */
	u64 unwind_start, unwind_size;
};

struct elf_options {
	pid_t pid;
	int source_fd; /* The jitdump or perf map that the functions came from. */
	u32 elf_machine;
	bool swap;
};

/*
 * Writes the image into the cache, with any unwinding tables at the position `tables`. perf
 * reads a file's symbols once, so an image cannot grow later.
 */
must_check struct error *elf_image_write(const struct elf_builder *builder,
					 const struct elf_options *options, u64 tables,
					 const struct cache *cache, struct elf_image *image);
