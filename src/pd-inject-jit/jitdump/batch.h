/* Turns consecutive jitdump records into ELF images, and queues each function for replay. */
#pragma once

#include "jitdump.h"

/* With user stacks, functions that are far apart or overlap need separate images. */
#define MAX_SPARSE_IMAGES 16

struct jitdump_batch {
	struct jitdump *dump;
	struct jit_env *env;
	struct pending_image {
		struct elf_builder builder;
		struct jit_image *image;
		u64 first_time;
	} images[MAX_SPARSE_IMAGES + 1]; /* The last image is the packed one. */
	size_t size;			 /* The bytes held. A batch ends at FULL_IMAGE_SIZE. */
};

static inline struct jitdump_batch batch_begin(struct jitdump *dump, struct jit_env *env)
{
	return (struct jitdump_batch){ dump, env };
}

must_check struct error *batch_add(struct jitdump_batch *batch, u32 type, struct cursor body,
				   u64 time);

/* Writes the images and frees the builders. */
must_check struct error *batch_finish(struct jitdump_batch *batch);
