/* Can these captures share one timeline, one kernel and one set of pids? */
#pragma once

#include "pd-cat/capture.h"

/* Says which does not fit, if any. Marks the lives whose pid is in more than one capture. */
must_check struct error *reconcile(struct capture *captures, size_t count);
