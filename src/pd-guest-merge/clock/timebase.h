/* How a guest's times become the host's. */
#pragma once

#include "format/records/cycles.h"

struct ratio {
	u64 numerator, denominator;
};

enum offset_source {
	OFFSET_UNKNOWN,
	OFFSET_GIVEN,
	OFFSET_FROM_WALL_CLOCKS,
	OFFSET_FITTED,
};

struct timebase {
	enum offset_source source;
	s64 offset; /* the host's nanoseconds minus the guest's */

	/* Or, as perf has it, the guest's cycles minus the host's: */
	bool in_cycles;
	struct ratio scale; /* the guest's rate over the host's */
	struct cycle_clock guest, host;
};

/* A time of 0 is none, and stays. One before the host's clock began becomes 1. */
u64 timebase_to_host(const struct timebase *base, u64 time);
