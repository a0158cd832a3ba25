/* The events of a merged capture. */
#pragma once

#include "pd-cat/capture.h"

/*
 * Adds the captures' events to `merged`, and sets each capture's relabeling and merged_events.
 * Inputs that recorded the same event share one merged event, so that perf shows one profile.
 */
must_check struct error *merge_events(struct header *merged, struct capture *captures,
				      size_t count);
