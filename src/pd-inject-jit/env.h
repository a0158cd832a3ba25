/* What all sources of names share, and the images that they make. */
#pragma once

#include "format/records/cycles.h"
#include "host/nsinfo.h"
#include "machine/machine.h"
#include "pd-inject-jit/elf/writer.h"
#include "stream/order.h"

/* What an image's MMAP2 records copy from the record that led to it. */
struct record_model {
	const struct event *event;
	struct sample_id sample_id;
};

static inline struct record_model record_model_of(const struct record *rec)
{
	return (struct record_model){ rec->event, sample_id_decode(rec) };
}

struct jit_image {
	struct image image;
	struct record_model model;

	/* If its functions lie in a file that is mapped twice, how far it is to the other copy. */
	bool looked_for_copy;
	u64 to_copy;
};

struct context {
	/* From the command line: */
	struct roots roots, jit_dirs;

	struct host host;
	struct pid_namespaces pid_namespaces;
	struct cycle_clock cycles;
	struct cache cache;
	struct error *cache_error; /* the first; the stream goes on without those images */
	struct order steps;
	u64 played; /* the steps up to this time */
	u64 batch;

	/* With user stacks, images keep addresses, and their tables need free ones. */
	bool has_user_stacks;
	struct machine taken; /* in order of arrival */

	struct jit_image **images;
	size_t nr_images, nr_images_written;
};

void context_release(struct context *context);

/* Steps may point at the image before it is sealed. */
struct jit_image *context_new_image(struct context *context, const struct record_model *model);
void context_seal(struct context *context, const struct draft *draft, struct image_options options,
		  struct jit_image *image);
