/* The events of a merged capture. */
#pragma once

#include "pd-cat/capture.h"

/*
 * Adds them to `merged`, and fills in each capture's place. Inputs that recorded
 * the same event share it, so that perf shows one profile.
 */
must_check struct error *merge_events(struct header *merged, struct capture *captures,
				      size_t count);
