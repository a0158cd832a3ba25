/* Refuses a choice of files that would destroy one of them, or put private text in the output. */
#pragma once

#include "cli/job.h"
#include "redact_filter.h"

/* Call this before the job is opened, since a job writes its report even if it has no input. */
must_check struct error *check_file_names(const struct options *options,
					  const struct redact_options *wanted);

/* Call this once the outputs are open, and before anything is written to them. */
must_check struct error *check_open_outputs(struct stand_ins *stand_ins, struct job *job);
