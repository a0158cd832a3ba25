/* Queues the functions of consecutive jitdump records, to be applied in order of time. */
#pragma once

#include "jitdump.h"

/* A dump is read in batches of about this many bytes. */
#define FULL_BATCH_SIZE MIB

struct jitdump_batch {
	struct jitdump *dump;
	struct jit_env *env;
	struct buffer item;
	size_t size; /* The bytes of the records added so far. */
};

static inline struct jitdump_batch batch_begin(struct jitdump *dump, struct jit_env *env)
{
	return (struct jitdump_batch){ dump, env };
}

void batch_release(struct jitdump_batch *batch);

/* Adds a record whose body ends at the offset `end` in the dump. */
must_check struct error *batch_add(struct jitdump_batch *batch, u32 type, struct cursor body,
				   u64 end, u64 time);
