/*
 * Counts the samples in JIT code, named and not.
 *
 * A sample must be judged against the mappings of its moment. One CPU's samples
 * arrive in order, so they wait their turn as runs, and a run that has begun is
 * read up to each change before that is made.
 */
#pragma once

#include "machine/machine.h"
#include "queue.h"

#define RUN_LENGTH 256
#define TALLY_CACHE_BITS 6

struct sample_run {
	enum step_kind kind;
	u32 count, next;
	struct run_sample {
		u64 time, ip;
		pid_t pid;
	} samples[RUN_LENGTH];
};

struct jit_samples {
	pid_t pid;
	u64 named, unnamed;
	u64 doubtful; /* named by a perf map that has had several functions there */
	UT_hash_handle hh;
};

/* All zero is empty. */
struct tally {
	struct sample_run filling;
	struct sample_run **begun;
	size_t nr_begun;
	struct jit_samples *by_pid;

	u64 generation;
	struct judged_range {
		u64 start, end, generation;
		pid_t pid;
		u64 *counter; /* NULL if it is not JIT code */
	} cache[1 << TALLY_CACHE_BITS];
};

void tally_release(struct tally *tally);

/* Sends the samples noted so far to wait among the steps. */
must_check struct error *tally_flush(struct tally *tally, struct order *steps);

must_check static inline struct error *tally_note(struct tally *tally, struct order *steps,
						  struct run_sample sample)
{
	struct sample_run *run = &tally->filling;
	struct error *err = NULL;

	if (unlikely(run->count == RUN_LENGTH ||
		     (run->count && sample.time < run->samples[run->count - 1].time)))
		err = tally_flush(tally, steps);
	run->samples[run->count++] = sample;
	return err;
}

/* A run's turn has come. */
void tally_begin(struct tally *tally, struct span run);

/* Judges the samples up to `time`. The machine may change afterwards. */
void tally_until(struct tally *tally, const struct machine *machine, u64 time);
