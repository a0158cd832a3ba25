/* The ELF images that this run has made, and how a mapping refers to one. */
#pragma once

#include "machine/machine.h"
#include "writer.h"

/* The event and sample_id that an image's MMAP2 records copy from a record of the input. */
struct mmap_trailer {
	const struct event *event;
	struct sample_id sample_id;
};

static inline struct mmap_trailer mmap_trailer_of(const struct record *rec)
{
	return (struct mmap_trailer){ rec->event, sample_id_decode(rec) };
}

struct jit_image {
	struct elf_image elf;
	struct mmap_trailer trailer;
	bool looked_for_copy;
	u64 copy_distance; /* How far v8_builtins.c shifts the image's mappings. */
};

struct image_store {
	struct cache cache;
	struct error *error; /* The first failure to write an image. The stream goes on. */
	struct machine used_addresses; /* The ranges that unwinding tables must avoid. */
	struct jit_image **all;
	size_t count, nr_written;
};

void image_store_release(struct image_store *store);

/* Returns a new image, which mappings may point to before its file is written. */
struct jit_image *image_store_add(struct image_store *store, const struct mmap_trailer *trailer);
void image_store_write(struct image_store *store, const struct elf_builder *builder,
		       struct elf_options options, struct jit_image *image);

/*
 * A mapping's `object` is NULL or a jit_image, unless one of these low bits is set.
 * Tagging the pointer spares an allocation for each mapped file.
 */
#define OBJECT_AMBIGUOUS 1 /* The other bits are a jit_image, for overlapping perf map lines. */
#define OBJECT_PATH_HASH 2 /* The other bits are a hash of an ordinary file's path. */

static inline void *tagged_object(uintptr_t bits, uintptr_t tag)
{
	return (void *)((bits & ~(uintptr_t)3) | tag); /* NOLINT(performance-no-int-to-ptr) */
}

static inline bool mapping_has_tag(const struct mapping *mapping, uintptr_t tag)
{
	return (uintptr_t)mapping->object & tag;
}

static inline struct jit_image *mapping_image(const struct mapping *mapping)
{
	const uintptr_t bits = (uintptr_t)mapping->object;

	return bits & OBJECT_PATH_HASH ? NULL : tagged_object(bits, 0);
}
