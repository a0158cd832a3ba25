/*
 * The ELF images of this run. An image is open, and takes more functions, until it is written.
 * perf reads a file's symbols once, so an image cannot grow after that.
 *
 * In an ordinary image a function's file offset is its address minus the image's base, and the
 * gaps are holes. Unwinders need that, and a disassembler then names the right callees. Code that
 * reuses an address needs another image, so where that goes on and on, functions are packed.
 */
#pragma once

#include "writer.h"

/* With --call-graph dwarf, each image reserves this much address space for its unwinding tables. */
#define TABLES_SLOT (2 * MIB)

struct jit_image {
	struct jit_image *next;
	u64 number; /* The count of images opened before this one. */
	struct code_source *source;
	struct elf_builder builder; /* The contents, while the image is open. */
	struct elf_image elf;

	bool is_packed;	   /* Whether file offsets ignore the distances between functions. */
	u64 base;	   /* The address of file offset 0, unless the image is packed. */
	u32 tables_offset; /* The file offset of the unwinding tables, or 0. */
	bool was_anchored, is_marked;
};

struct image_store {
	struct cache cache;
	struct error *error; /* The first failure to write an image. The stream goes on. */
	struct jit_image *open, *written;
	size_t nr_open, open_bytes;
	u64 nr_opened, nr_written, nr_functions;
	bool is_full; /* Whether the open images must be written before they take more. */
};

void image_store_release(struct image_store *store, struct function_store *functions);

/* Returns a new, empty image, which holds a reference to `source` until it is written. */
struct jit_image *image_store_open(struct image_store *store, struct code_source *source);

/* Adds `function` to an open image. `column` is 0, or the one that viewers.h describes. */
void image_store_add(struct image_store *store, struct jit_image *image,
		     struct jit_function *function, const struct function_contents *contents,
		     u32 offset, u16 column);

/* Writes all open images into the cache. */
void image_store_write(struct image_store *store, struct function_store *functions);

/* Forgets the written images that are not marked, and clears the marks. */
void image_store_sweep(struct image_store *store);
