/*
 * --for-viewer: what hotspot and samply need of pd-inject-jit's mappings.
 * perf would pay for it, with a DSO for each function and with the names that a
 * stripped runtime has only in its dump, so pd-inject-jit does not write them so.
 */
#pragma once

#include "machine/machine.h"

#define VIEWER_NAMES "hotspot|samply"

enum viewer_kind {
	VIEWER_NONE,
	VIEWER_HOTSPOT,
	VIEWER_SAMPLY,
};

/* Ready once it has a kind. */
struct viewer {
	enum viewer_kind kind;
	struct machine machine; /* without the images */
	struct buffer path, changed;
	u64 nr_records_dropped;
};

/* An option setter, whose target is an enum viewer_kind. */
must_check struct error *viewer_set_kind(void *kind, const char *name);
void viewer_release(struct viewer *viewer);

/*
 * Is shown the records in order of time. False if this one goes. It may point
 * `rec` at a changed copy, valid until the next call.
 */
bool viewer_keeps(struct viewer *viewer, struct record *rec);
