/*
 * Counts the named and unnamed samples in JIT code.
 *
 * A sample must be looked up in the mappings of its own time. One CPU's samples arrive in
 * order, so they are queued as sorted runs. Before each change is replayed, the open runs are
 * counted up to the time of that change.
 */
#pragma once

#include "pd-inject-jit/env.h"

#define RUN_LENGTH 256
#define RANGE_CACHE_BITS 6

struct sample_run {
	enum replay_kind kind;
	u32 count, next;
	struct run_sample {
		u64 time, ip;
		pid_t pid;
	} samples[RUN_LENGTH];
};

struct jit_samples {
	pid_t pid;
	u64 named, unnamed;
	u64 ambiguous; /* Samples at an address that the perf map lists more than once. */
	UT_hash_handle hh;
};

struct sample_counter {
	struct sample_run filling;
	struct sample_run **open_runs;
	size_t nr_open_runs;
	struct jit_samples *by_pid;

	u64 generation;
	struct cached_range {
		u64 start, end, generation;
		pid_t pid;
		u64 *count; /* The total to add to, or NULL outside JIT code. */
	} cache[1 << RANGE_CACHE_BITS];
};

void counter_release(struct sample_counter *counter);

/* Queues the samples noted so far as one run. */
must_check struct error *counter_flush(struct sample_counter *counter, struct order *queue);

must_check static inline struct error *counter_note(struct sample_counter *counter,
						    struct order *queue, struct run_sample sample)
{
	struct sample_run *run = &counter->filling;
	struct error *err = NULL;

	if (unlikely(run->count == RUN_LENGTH ||
		     (run->count && sample.time < run->samples[run->count - 1].time)))
		err = counter_flush(counter, queue);
	run->samples[run->count++] = sample;
	return err;
}

/* Opens a run that the replay has taken from the queue. */
void counter_add_run(struct sample_counter *counter, struct span run);

/* Counts the samples up to `time`. The machine may change afterwards. */
void counter_advance(struct sample_counter *counter, const struct machine *machine, u64 time);
