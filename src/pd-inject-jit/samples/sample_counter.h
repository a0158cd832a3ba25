/*
 * Looks up the addresses that samples use, so that their functions are injected, and counts
 * those that have no name.
 *
 * An address must be looked up in the mappings of its own time. One CPU's samples arrive in
 * order, so they are queued as sorted address_runs, and before each change is replayed the open
 * runs are taken up to the time of that change. Callers repeat, so a run lists each only once, at
 * its first use, and it is taken to stay in use until the run ends.
 */
#pragma once

#include "format/sample_run.h"
#include "machine/largest.h"
#include "pd-inject-jit/replay/jit_machine.h"

#define RUN_LENGTH 2048
#define LISTED_BITS 10
#define RANGE_CACHE_BITS 8

enum address_use {
	USE_SAMPLE,
	USE_CALLER,
	USE_OTHER, /* A branch or a register, which is not counted. */
};

struct address_run {
	u64 end_time;
	u32 count, next;
	struct used_address {
		u64 time, address;
		pid_t pid;
		u32 use : 2, repeats : 30; /* Only a caller is repeated. */
	} addresses[RUN_LENGTH];
};

struct jit_samples {
	pid_t pid, parent_pid;
	u64 named, unnamed;
	u64 ambiguous; /* Samples at an address that the perf map lists more than once. */
	u64 named_callers, unnamed_callers;
	UT_hash_handle hh;
};

struct sample_counter {
	struct jit_machine *jit;
	struct order queue;
	bool has_failed; /* Whether the queue could not be kept, so that counting has stopped. */

	struct address_run filling;

	/* A cache of the addresses that `filling` has listed since its pid last changed. */
	struct listed_address {
		u64 key;
		u32 repeats, index;
	} listed[1 << LISTED_BITS], *used_slots[1 << LISTED_BITS];
	pid_t listed_pid;
	u32 nr_used_slots, nr_records;

	struct address_run **open_runs;
	size_t nr_open_runs;
	u64 nr_begun; /* The value of jit->nr_begun when the open runs were last taken. */

	struct jit_samples *by_pid;
	struct jit_samples ended; /* The totals of ended processes that left nothing to report. */

	u64 nr_late; /* Samples in JIT code that came after the replay had passed their time. */
	u64 reached; /* The latest time that has been looked up. */

	u64 generation;
	struct checked_pid {
		u64 generation;
		pid_t pid;
		bool is_native;
	} checked;
	struct cached_range {
		u64 start, end, generation;
		pid_t pid;
		u64 *counts[USE_OTHER + 1]; /* The total that each use adds to, or NULL. */
	} cache[1 << RANGE_CACHE_BITS];
};

void counter_init(struct sample_counter *counter, struct jit_machine *jit);
void counter_release(struct sample_counter *counter);

/* Notes the user-space addresses in a SAMPLE or CALLCHAIN_DEFERRED record that has an event. */
void counter_note(struct sample_counter *counter, const struct record *rec, pid_t pid, u64 ip);

/* Does the same for a run of samples. */
void counter_note_run(struct sample_counter *counter, const struct sample_run *samples);

/* Notes only the samples' own addresses, and of them only those outside `binary`. */
void counter_note_ips_outside(struct sample_counter *counter, const struct sample_run *samples,
			      struct largest_range binary);

/* Queues the addresses noted so far as one address_run. */
void counter_flush(struct sample_counter *counter);

/* Looks up the queued addresses up to `time`. The machine may change afterwards. */
void counter_advance(struct sample_counter *counter, u64 time);

/* Forgets a process that has ended, unless there is something to report about it. */
void counter_note_exit(struct sample_counter *counter, pid_t pid);
