/*
 * One ELF image for many functions: their code packed into .text, where an
 * address equals its file offset, and a sized symbol for each. A mapping of a
 * function has its offset as pgoff.
 */
#pragma once

#include <gelf.h>

#include "base/buffer.h"
#include "jitdump.h"
#include "symbols/cache.h"

/* All zero is empty. */
struct image_draft {
	struct buffer text, names;
	GElf_Sym *symbols;
	size_t nr_symbols;
};

void image_draft_release(struct image_draft *draft);

/* Adds a function, and returns its offset in the image. */
u64 image_add(struct image_draft *draft, const char *name, const u8 *code, size_t size);

/* About how large the file would be. */
size_t image_size(const struct image_draft *draft);

/* What an MMAP2 says about an image. */
struct image {
	struct build_id id;
	char *path;
};

/* Writes the image into the cache. perf reads a file's symbols once, so it cannot grow later. */
must_check struct error *image_seal(const struct image_draft *draft,
				    const struct jitdump_header *target, const struct cache *cache,
				    const char *name, mode_t source_mode, struct image *image);
