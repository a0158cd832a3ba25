/*
 * Writes a builder's functions as one ELF file, with their code, symbols, source lines and
 * unwinding tables. An address in the file equals its offset.
 */
#pragma once

#include "builder.h"
#include "buildid/cache/cache.h"

/* No function may start below this offset, which leaves room for the headers and the note. */
#define TEXT_OFFSET 0x140

/* perf with libdw finds no source line for an address below this. */
#define TEXT_OFFSET_WITH_LINES 0x10000

/* A written image, as its MMAP2 records describe it. */
struct elf_image {
	struct build_id id;
	char *path; /* The file in the cache, or NULL if it is not written. */
	u64 tables_size;
};

/* Writes the image into the cache, with unwinding tables at `tables_offset` unless that is 0. */
must_check struct error *elf_image_write(const struct elf_builder *builder,
					 const struct code_source *source, u64 tables_offset,
					 const struct cache *cache, struct elf_image *image);
