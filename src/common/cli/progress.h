/* The progress meter on stderr. */
#pragma once

#include "cli/options.h"

struct progress {
	bool enabled, on_terminal, shown;
	u64 total; /* The size of the input in bytes, or 0 if it is unknown. */
	s64 started, next_update;
};

void progress_begin(struct progress *progress, enum when when, u64 total);
void progress_update(struct progress *progress, u64 bytes);
void progress_end(struct progress *progress, u64 bytes);
