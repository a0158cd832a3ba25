/* Converts a guest's times to the host's clock. */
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
	s64 offset_ns; /* The host's time minus the guest's, unless in_cycles is set. */

	/* perf inject's form of the conversion goes through the cycle counters. */
	bool in_cycles;
	u64 cycle_offset;   /* The guest's cycles minus the host's. */
	struct ratio scale; /* The guest's cycle rate divided by the host's. */
	struct cycle_clock guest, host;
};

/* Converts a time. 0 (no time) stays 0, and a time before the host's clock began becomes 1. */
u64 timebase_to_host(const struct timebase *base, u64 time);
