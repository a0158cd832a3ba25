/* The items that wait in jit_env's queue, to be replayed in order of time. */
#pragma once

#include "function.h"
#include "machine/change.h"
#include "stream/order.h"

enum replay_kind {
	REPLAY_CHANGE,	  /* An MMAP, FORK, COMM or EXIT. A jitdump's MMAP has `dump` set. */
	REPLAY_CODE_AREA, /* The whole range of an MMAP of anonymous code, before any trimming. */
	REPLAY_INACCESSIBLE, /* The whole range of an anonymous MMAP with PROT_NONE. */
	REPLAY_LOAD,	     /* The start of a struct queued_function. */
	REPLAY_MOVE,
	REPLAY_PERF_MAP,       /* The time from which the runtime's perf map applies. */
	REPLAY_UNLISTED_START, /* The two ends of a span of samples (samples/unlisted.h). */
	REPLAY_UNLISTED_END,
};

struct replay_item {
	enum replay_kind kind;

	/*
	 * A LOAD or MOVE has the pid of the dump. In a mapping of the input, pgoff counts from a
	 * hash of the file, so that two mappings have equal positions only for the same memory.
	 */
	struct change change;
	struct jitdump *dump;
	struct runtime *runtime;
	u64 moved_from; /* A moved function's old address. */
	bool is_shared; /* Whether the change maps code that other processes may share. */
};

/* This item holds a reference to its dump's code_source. */
struct queued_function {
	struct replay_item item;
	struct function_records records;
	u32 eh_frame_size;
	char name[]; /* The function's .eh_frame follows its name. */
};

must_check static inline struct error *replay_push(struct order *queue,
						   const struct replay_item *item)
{
	return order_push(queue, item->change.time, item, sizeof(*item));
}
