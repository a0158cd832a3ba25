/* Translates a jitdump's pids, which may be those of a pid namespace, into perf's pids. */
#pragma once

#include "pd-inject-jit/jitdump/jitdump.h"

/*
 * Returns the process that a function belongs to, and puts perf's pid and tid in `change`.
 * Returns NULL if that process is not in `machine` now, or, setting `*is_ambiguous`, if it could
 * be any of several.
 */
const struct process *find_process(const struct machine *machine, struct jitdump *dump,
				   struct change *change, bool *is_ambiguous);
