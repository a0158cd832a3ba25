/* A TIME_CONV record: how a machine's cycle counter gives its perf clock. */
#pragma once

#include "format/record.h"

struct cycle_clock {
	u64 shift, mult, zero; /* mult is 0 if the capture has no usable TIME_CONV. */
	u64 base, mask;	       /* Both are 0 unless the counter has fewer than 64 bits. */
};

struct cycle_clock cycle_clock_decode(const struct record *rec);
u64 time_to_cycles(const struct cycle_clock *clock, u64 time);
u64 time_from_cycles(const struct cycle_clock *clock, u64 cycles);
