/* Checks that captures can share one timeline, one kernel and one set of pids. */
#pragma once

#include "pd-cat/capture.h"

/* Returns the first conflict. Sets in_other_inputs for each pid that several captures have. */
must_check struct error *check_conflicts(struct capture *captures, size_t count);
