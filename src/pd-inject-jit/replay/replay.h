/* Replays the queue in order of time, and decides where the output needs an MMAP2. */
#pragma once

#include "map_fallback.h"
#include "pd-inject-jit/samples/sample_counter.h"
#include "pd-inject-jit/samples/unlisted.h"
#include "shared_code.h"

struct jit_replay {
	struct jit_env *env;
	struct jit_machine jit;
	struct map_fallback fallback;
	struct sample_counter counter;
	struct unlisted_spans unlisted;
	struct shared_code shared;

	struct jitdump **live_dumps;
	size_t nr_live_dumps;
};

void replay_init(struct jit_replay *replay, struct jit_env *env, struct writer *writer, bool swap);
void replay_release(struct jit_replay *replay);

/* Applies the queued items and samples up to `until`. New records wait for mmap_writer_flush(). */
must_check struct error *replay_until(struct jit_replay *replay, u64 until);
