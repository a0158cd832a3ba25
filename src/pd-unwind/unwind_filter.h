/*
 * Replaces stack copies with call chains. A sample with a copy waits in the session until its
 * round is safe. Every other record passes at once, as later filters need mappings without delay.
 */
#pragma once

#include "cli/session_filter.h"

struct unwind_options {
	bool keep_unfinished;
	double max_unfinished; /* The percentage of stacks that may be unfinished. */
};

must_check struct error *unwind_filter_run(struct session_filter *sf, const struct options *options,
					   const struct unwind_options *wanted);
