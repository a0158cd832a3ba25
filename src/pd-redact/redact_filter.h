/* Takes each record in order of time, and writes what is safe of it. */
#pragma once

#include "cli/options.h"
#include "stand_ins.h"

struct redact_options {
	unsigned int keep; /* A mask of enum keep. */
	const char *key, *map;
};

must_check struct error *redact_filter_run(const struct options *options,
					   const struct redact_options *wanted);
