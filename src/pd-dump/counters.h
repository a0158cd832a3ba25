/*
 * With perf record's :S, only a group's leader is sampled, and each sample reads all
 * the counters. A member's period is how far its counter has moved since the last one.
 */
#pragma once

#include "format/header/header.h"
#include "format/sample.h"

/* All zero is empty. */
struct readings {
	struct reading *by_counter;
};

void readings_release(struct readings *readings);

/* Takes counter `i` of a sample. Returns its event, or NULL if it is unknown or has not moved. */
const struct event *readings_take(struct readings *readings, const struct header *header,
				  const struct record *rec, const struct counters *counters,
				  size_t i, u64 *period);
