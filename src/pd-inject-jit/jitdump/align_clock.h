/*
 * Aligns a jitdump's clock with the capture's. Dumps use CLOCK_MONOTONIC or the CPU's cycle
 * counter. perf uses its own clock unless it is given -k mono, and even then a time namespace
 * may shift the dump's clock.
 */
#pragma once

#include "marker.h"

enum align_method {
	ALIGN_UNKNOWN,
	ALIGN_SAME_CLOCK,
	ALIGN_MEASURED,	   /* Both clocks were read on this machine. */
	ALIGN_FROM_MARKER, /* The dump is taken to start at the time of its MMAP. */
	ALIGN_ASSUMED,	   /* Nothing relates the clocks, so they are taken as equal. */
	ALIGN_FROM_CYCLES, /* The capture's TIME_CONV record converts the times. */
};

struct jitdump_clock {
	enum align_method method;
	s64 offset; /* The capture's time minus the dump's. */
	struct cycle_clock cycles;
};

/* Aligns the clock, given the first record's time. Returns false if no method applies. */
bool jitdump_clock_align(struct jitdump_clock *clock, struct jit_env *env,
			 const struct jit_marker *marker, const struct jitdump_file *file,
			 const struct jitdump_header *header, u64 first_time);

/* Measures an ALIGN_MEASURED offset again, since the two clocks drift apart. */
void jitdump_clock_refresh(struct jitdump_clock *clock, struct jit_env *env,
			   const struct jit_marker *marker);

/* Converts a dump's time to the capture's. */
s64 jitdump_clock_convert(const struct jitdump_clock *clock, u64 time);

const char *align_method_name(enum align_method method);
