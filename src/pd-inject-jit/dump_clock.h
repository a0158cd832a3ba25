/*
 * Dumps are stamped with CLOCK_MONOTONIC. Without -k mono perf uses a clock of
 * its own, and a time namespace shifts the dump's even with it.
 */
#pragma once

#include "marker.h"

enum offset_method {
	OFFSET_SAME_CLOCK,
	OFFSET_MEASURED,    /* between this machine's clocks */
	OFFSET_FROM_MARKER, /* the marker is taken to coincide with the dump's birth */
	OFFSET_ASSUMED,	    /* zero, for want of anything to go by */
};

struct dump_clock {
	enum offset_method method;
	s64 offset; /* the capture's time minus the dump's */
};

/* `birth` is on the dump's clock. */
struct dump_clock dump_clock_find(struct host *host, const struct marker *marker,
				  const struct dump_file *file, u64 birth);

const char *offset_method_name(enum offset_method method);
