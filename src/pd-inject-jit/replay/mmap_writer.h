/* Writes the injected MMAP2 records, and tracks the address spaces as perf will see them. */
#pragma once

#include "pd-inject-jit/env.h"
#include "stream/write/writer.h"

struct mmap_writer {
	struct writer *writer;
	struct machine machine;
	u64 earliest; /* The earliest time that the rounds already written allow. */
	u64 nr_mappings;

	struct skipped_pid *skipped;
	struct buffer record;
	struct mapping *collected;
	size_t nr_collected;
};

void mmap_writer_release(struct mmap_writer *mmaps);

/* Stops injecting into a process that has JIT images already. Returns an object for those. */
void *mmap_writer_skip_pid(struct mmap_writer *mmaps, pid_t pid);

/* Writes and applies an MMAP2. Returns false if the image failed or the pid is skipped. */
bool mmap_writer_inject(struct mmap_writer *mmaps, const struct change *change);

/* Copies a range's image mappings to mmaps->collected, so that `maps` may then change. */
void mmap_writer_collect(struct mmap_writer *mmaps, const struct maps *maps, u64 start, u64 end);
