/*
 * --for-viewer adapts pd-inject-jit's mappings to hotspot or samply. pd-inject-jit does not
 * write them this way itself, because perf would then need a DSO for each function, and would
 * lose the names that a stripped runtime lists only in its jitdump.
 */
#pragma once

#include "machine/machine.h"

#define VIEWER_NAMES "hotspot|samply"

enum viewer_kind {
	VIEWER_NONE,
	VIEWER_HOTSPOT,
	VIEWER_SAMPLY,
};

struct viewer {
	enum viewer_kind kind;
	struct machine machine; /* The processes' mappings, except JIT images. */
	struct buffer path, changed;
	u64 nr_records_dropped;
};

/* Parses --for-viewer into an enum viewer_kind. */
must_check struct error *viewer_set_kind(void *kind, const char *name);

void viewer_init(struct viewer *viewer, enum viewer_kind kind);
void viewer_release(struct viewer *viewer);

/*
 * Returns false to drop `rec`. The records must come in order of time. May point `rec` at a
 * changed copy, which is valid until the next call.
 */
bool viewer_keeps(struct viewer *viewer, struct record *rec);
