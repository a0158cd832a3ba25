/*
 * Frees the dumps, runtimes and sample counts of processes that have ended, so that a stream may
 * be endless. What there is to say about them goes into the summary first.
 */
#pragma once

#include "summary.h"

/*
 * Call this right after a replay up to `replayed`. It does nothing until the tables have doubled,
 * for which it keeps their size in `*nr_kept`.
 */
void forget_ended(struct runtime_table *runtimes, struct jit_replay *replay,
		  struct summary *summary, u64 replayed, size_t *nr_kept);
