/*
 * Dumps are stamped with CLOCK_MONOTONIC, or with the CPU's cycle counter. Without
 * -k mono perf uses a clock of its own, and a time namespace shifts the dump's
 * even with it.
 */
#pragma once

#include "marker.h"

enum offset_method {
	OFFSET_SAME_CLOCK,
	OFFSET_MEASURED,    /* between this machine's clocks */
	OFFSET_FROM_MARKER, /* the marker is taken to coincide with the dump's birth */
	OFFSET_ASSUMED,	    /* zero, for want of anything to go by */
	OFFSET_FROM_CYCLES, /* by the capture's TIME_CONV record */
};

struct dump_clock {
	enum offset_method method;
	s64 offset;		   /* the capture's time minus the dump's */
	struct cycle_clock cycles; /* from cycles to nanoseconds */
};

/* `first` is the time of the first record. False if the dump's times cannot be converted. */
bool dump_clock_find(struct dump_clock *clock, struct context *context, const struct marker *marker,
		     const struct dump_file *file, const struct jitdump_header *header, u64 first);

/* Follows the drift of a clock that was measured. */
void dump_clock_refresh(struct dump_clock *clock, struct context *context,
			const struct marker *marker);

/* On the capture's clock. */
s64 dump_clock_convert(const struct dump_clock *clock, u64 time);

const char *offset_method_name(enum offset_method method);
