/*
 * Pairs samples with their deferred call chains.
 *
 * With --call-graph fp,defer, a sample in the kernel ends its call chain with a cookie. The
 * user frames follow in a CALLCHAIN_DEFERRED record with that cookie, which the kernel writes
 * as the thread returns to user space. Samples on the rest of the way out have the same cookie
 * and come after that record. Records must be added in order of time.
 */
#pragma once

#include "base/cursor.h"
#include "base/error.h"

/* `sample` is what deferred_add_sample() was given. `user_frames` is empty if they were lost. */
typedef must_check struct error *deferred_handler(void *context, struct span sample,
						  struct span user_frames);

struct deferred {
	deferred_handler *on_pair;
	void *context;
	size_t max_waiting;
	struct deferred_thread *threads;
};

/* Once `max_waiting` bytes of a thread's samples wait, they are handed on without user frames. */
void deferred_init(struct deferred *deferred, size_t max_waiting, deferred_handler *on_pair,
		   void *context);
void deferred_release(struct deferred *deferred);

static inline u64 deferred_thread_key(pid_t machine, pid_t tid)
{
	return (u64)(u32)machine << 32 | (u32)tid;
}

/* `sample` may be in any form. If it has to wait, it is copied, to an address aligned for u64. */
must_check struct error *deferred_add_sample(struct deferred *deferred, u64 thread_key, u64 cookie,
					     struct span sample);
must_check struct error *deferred_add_chain(struct deferred *deferred, u64 thread_key, u64 cookie,
					    struct span user_frames);

/* Forgets a thread that has exited, unless some of its samples still wait. */
void deferred_note_exit(struct deferred *deferred, u64 thread_key);

/* Hands on the samples whose chains never came. */
must_check struct error *deferred_finish(struct deferred *deferred);
