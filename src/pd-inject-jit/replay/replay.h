/* Plays the steps in order of time, and decides where a reader needs an MMAP2. */
#pragma once

#include "perf_map_fallback.h"
#include "sample_counter.h"

struct placer {
	struct context *context;
	struct mapper mapper;
	struct map_filler map_filler;
	struct tally tally;
	u64 recording_start; /* the earliest time in the input so far */

	struct dump **live_dumps;
	size_t nr_live_dumps;
};

void placer_init(struct placer *placer, struct context *context, struct writer *writer, bool swap);
void placer_release(struct placer *placer);

must_check struct error *placer_play(struct placer *placer, u64 until);
