/*
 * Writes the injected MMAP2 records. A record states its image's build id, so it waits here until
 * the image has been written. No FINISHED_ROUND may pass meanwhile.
 */
#pragma once

#include "pd-inject-jit/env.h"
#include "stream/write/writer.h"

/* Records with the same `moment` are written in this order. */
enum injected_kind {
	INJECT_ANONYMOUS, /* Anonymous memory, to take the name from a function that has gone. */
	INJECT_ANCHOR,
	INJECT_FUNCTION,
	INJECT_TABLES,
};

struct injected_mmap {
	enum injected_kind kind;
	pid_t pid;
	struct mapping mapping; /* The object is an image, and pgoff is a file offset in it. */
	u64 moment;		/* A count that orders records with equal times. */
	u64 last_file;		/* A number that changes when the process maps a file. */
};

struct mmap_writer {
	struct jit_env *env;
	struct writer *writer;
	struct injected_mmap *waiting;
	size_t nr_waiting;
	struct buffer record;
	u64 nr_mappings, nr_anchors;
};

void mmap_writer_release(struct mmap_writer *mmaps);

void mmap_writer_add(struct mmap_writer *mmaps, const struct injected_mmap *mmap);

/* Writes the open images, then the waiting records and the offset-0 mappings that hotspot needs. */
void mmap_writer_flush(struct mmap_writer *mmaps);
