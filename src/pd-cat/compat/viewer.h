/*
 * --for-viewer adapts JIT mappings to hotspot or samply. It is for captures from release 0.1.0,
 * whose images are named jitted-PID.so, and for runtimes that list functions inside their binary.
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
