/* Injects a perf map's functions, but only over anonymous memory that no jitdump has named. */
#pragma once

#include "jit_machine.h"
#include "shared_code.h"

struct map_fallback {
	struct jit_machine *jit;
	struct shared_code *shared;
	struct perf_map_user *users;
	u64 nr_injected;
};

void fallback_release(struct map_fallback *fallback);

/* Applies the runtime's perf map from `time` on, unless an earlier process wrote that map. */
void fallback_start(struct map_fallback *fallback, struct host *host, struct runtime *runtime,
		    u64 time);

/* Stops using a perf map for `pid`, which now runs another program. */
void fallback_stop(struct map_fallback *fallback, pid_t pid);

/* Returns true if the runtime's perf map still applies to its pid. */
bool fallback_uses(const struct map_fallback *fallback, const struct runtime *runtime);

/* Injects the perf map's functions that lie in the range that `change` maps. */
void fallback_fill(struct map_fallback *fallback, struct change change);
