/* Plays the steps in order of time, and writes an MMAP2 wherever a reader needs one. */
#pragma once

#include "context.h"
#include "stream/writer.h"
#include "tally.h"

struct placer {
	struct context *context;
	struct writer *writer;
	struct machine machine; /* as a reader of our output will see it */
	struct tally tally;
	u64 earliest;	     /* the output's horizon: nothing may be stamped before it */
	u64 recording_start; /* the earliest time in the input so far */
	u64 nr_mappings, nr_from_maps;

	struct pid_notes *notes;
	struct dump **live_dumps;
	size_t nr_live_dumps;
	struct buffer record;
	struct mapping *pending;
	size_t nr_pending;
};

void placer_release(struct placer *placer);

/* The input maps a JIT image into this process already, so we add none. Returns its object. */
void *placer_leave_alone(struct placer *placer, pid_t pid);
bool placer_left_alone(const struct placer *placer, pid_t pid);

must_check struct error *placer_play(struct placer *placer, u64 until);
