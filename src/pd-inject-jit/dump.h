/*
 * Following one jitdump. What the runtime has written so far is turned into
 * images, and each function into a step.
 */
#pragma once

#include "anonymous.h"
#include "dump_clock.h"
#include "image.h"
#include "stream/order.h"

/* What all dumps share. */
struct dump_context {
	struct host host;
	struct cache cache;
	struct order steps;
	struct error *cache_error; /* the first; the stream goes on without those images */
};

struct dump_image {
	struct image image;
	struct dump *dump;
};

struct dump {
	struct marker marker;
	struct dump_file file; /* closed once there can be nothing more in it */

	u8 head[JITDUMP_HEADER_SIZE];
	struct jitdump_header header;
	u64 next_record; /* its offset; 0 until the header has been read */
	bool has_clock;
	struct dump_clock clock;

	/* Records are appended in order, so all functions up to this time have been taken. */
	u64 covered;
	bool may_grow;	    /* its process is running */
	bool leader_exited; /* as the stream tells */
	bool replaced;	    /* by an exec, or by a new owner of the pid */
	u64 idle_in_batch;  /* another look in that batch would find nothing to do */
	s64 next_image_due;

	struct dump_image **images;
	size_t nr_images;
	struct anonymous_areas anonymous;
	u64 nr_functions, nr_malformed, nr_strangers, nr_placed, nr_late;
};

/* Takes over `marker` and `file`. */
struct dump *dump_new(const struct marker *marker, const struct dump_file *file);
void dump_free(struct dump *dump);

static inline bool dump_is_open(const struct dump *dump)
{
	return dump->file.fd >= 0;
}

/* Tries to cover `time`. Looks at the process and at the end of the file once per `batch`. */
must_check struct error *dump_advance(struct dump *dump, struct dump_context *context, u64 time,
				      u64 batch);

/* The input has ended at `time`: takes what there is, and closes the dump. */
must_check struct error *dump_finish(struct dump *dump, struct dump_context *context, u64 time);
