/* What the run has to say for itself: counts, and why samples stayed unnamed. */
#pragma once

#include "cli/report.h"
#include "pd-inject-jit/replay/replay.h"
#include "pd-inject-jit/runtime/table.h"

/* `max_unnamed` is a percentage of the samples in JIT code. */
void give_account(struct report *report, const struct sources *sources, const struct placer *placer,
		  double max_unnamed);
