/* The address spaces as a reader of our output will see them, and the MMAP2s that we add. */
#pragma once

#include "pd-inject-jit/env.h"
#include "stream/write/writer.h"

struct mapper {
	struct writer *writer;
	struct machine machine;
	u64 earliest; /* the output's horizon: nothing may be stamped before it */
	u64 nr_mappings;

	struct spared_process *spared;
	struct buffer record;
	struct mapping *pieces;
	size_t nr_pieces;
};

void mapper_release(struct mapper *mapper);

/* The input maps a JIT image into this process already, so we add none. Returns its object. */
void *mapper_leave_alone(struct mapper *mapper, pid_t pid);

/* Maps a piece of an image, for us and for the reader. False if it is not to be. */
bool mapper_inject(struct mapper *mapper, const struct change *change);

/* Copies the pieces of images in a range to mapper->pieces, which outlast changes to `maps`. */
void mapper_collect(struct mapper *mapper, const struct maps *maps, u64 start, u64 end);
