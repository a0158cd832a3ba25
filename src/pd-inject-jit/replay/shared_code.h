/*
 * Forked workers may share one code buffer, as PHP's do. Only the worker that compiles a
 * function lists it, but all of them run it. This finds the processes that share a function.
 */
#pragma once

#include "pd-inject-jit/jitdump/jitdump.h"

/* A zeroed struct has no processes. */
struct shared_code {
	/* This has only the processes with shared code, whose mappings have an object. */
	struct machine machine;
	pid_t *sharers; /* The result of the last search. */
	size_t nr_sharers;
};

void shared_code_release(struct shared_code *shared);

/* Applies a REPLAY_CHANGE item. */
void shared_code_apply(struct shared_code *shared, const struct replay_item *item);

/*
 * Lists the processes of `dump`, other than `writer`, that share the memory at `address`.
 * `writer` is NULL if the process that compiled the code there is not in the capture.
 */
void shared_code_find_in_dump(struct shared_code *shared, const struct jitdump *dump,
			      const struct process *writer, u64 address);

/* Lists the processes, other than `pid`, that share the memory which `pid` has at `address`. */
void shared_code_find(struct shared_code *shared, pid_t pid, u64 address);
