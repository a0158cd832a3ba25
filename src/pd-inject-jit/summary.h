/* Reports the run's counts, and warns why samples stayed unnamed. */
#pragma once

#include "cli/report.h"
#include "pd-inject-jit/replay/replay.h"
#include "pd-inject-jit/runtime/table.h"

/* A summary starts with only `report` filled in. */
struct summary {
	struct report *report;
	u64 dumps, maps, functions;
	u64 samples, unnamed, callers, unnamed_callers;

	/* The pieces of advice that the warnings have given so far. */
	struct given_advice {
		const char **list;
		size_t count;
	} given;
};

/* Each of these adds something that is about to be freed. */
void summary_add_dump(struct summary *summary, const struct jit_replay *replay,
		      const struct jitdump *dump);
void summary_add_map(struct summary *summary, const struct perf_map *map);
void summary_add_samples(struct summary *summary, const struct runtime_table *runtimes,
			 const struct jit_samples *counts);

/* Adds all that is left, and reports. `max_unnamed` is a percentage of the samples in JIT code. */
void summary_finish(struct summary *summary, const struct runtime_table *runtimes,
		    const struct jit_replay *replay, double max_unnamed);
