/* Reports the run's counts, and warns why samples stayed unnamed. */
#pragma once

#include "cli/report.h"
#include "pd-inject-jit/replay/replay.h"
#include "pd-inject-jit/runtime/table.h"

/* `max_unnamed` is a percentage of the samples in JIT code. */
void summarize(struct report *report, const struct runtime_table *runtimes,
	       const struct jit_replay *replay, double max_unnamed);
