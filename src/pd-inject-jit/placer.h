/* Plays the steps in order of time, and writes an MMAP2 wherever a reader needs one. */
#pragma once

#include "machine/machine.h"
#include "stream/order.h"
#include "stream/writer.h"

struct placer {
	struct writer *writer;
	struct machine machine; /* as a reader of our output will see it */
	u64 earliest;		/* the output's horizon: nothing may be stamped before it */
	u64 nr_mappings;

	struct buffer record;
	struct mapping *hidden;
	size_t nr_hidden;
};

void placer_release(struct placer *placer);

must_check struct error *placer_play(struct placer *placer, struct order *steps, u64 until);
