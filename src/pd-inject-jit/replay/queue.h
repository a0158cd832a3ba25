/* The items that wait in jit_env's queue, to be replayed in order of time. */
#pragma once

#include "machine/change.h"
#include "stream/order.h"

enum replay_kind {
	REPLAY_CHANGE,	 /* An MMAP, FORK, COMM or EXIT of the input. A marker has its `dump`. */
	REPLAY_FUNCTION, /* A function that a jitdump loads or moves. */
	REPLAY_UNWIND,
	REPLAY_PERF_MAP, /* The time from which the runtime's perf map applies. */
	REPLAY_SAMPLES,	 /* A struct sample_run, in place of a struct replay_item. */
};

struct replay_item {
	enum replay_kind kind;

	/*
	 * For a function or unwinding tables, this maps a jit_image, with a position in that
	 * image as its pgoff. The pid and tid are those in the dump.
	 */
	struct change change;
	struct jitdump *dump;
	struct runtime *runtime;
	u64 moved_from;	   /* A moved function's old address, or 0. */
	u32 shared_memory; /* For a mapping of shared code, a hash of its inode, and otherwise 0. */
};

must_check static inline struct error *replay_push(struct order *queue,
						   const struct replay_item *item)
{
	return order_push(queue, item->change.time, item, sizeof(*item));
}
