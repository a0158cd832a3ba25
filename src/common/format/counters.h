/*
 * The running totals of counters.
 *
 * With perf record -e '{a,b}:S', only a group's leader is sampled, and each sample reads the
 * totals of all members. A member's period is how far its total has moved since the sample
 * before. One counter's samples come from one ring buffer, so they arrive in order.
 */
#pragma once

#include "format/sample.h"

/* A zeroed table is empty. */
struct counter_totals {
	struct counter_total *table;
};

void counter_totals_release(struct counter_totals *totals);

/* Notes counter `i` of a sample and gives its id. Returns how far the counter has moved. */
u64 counter_advance(struct counter_totals *totals, const struct record *rec,
		    const struct counters *counters, size_t i, u64 *id);

/*
 * Keeps the periods right when samples are dropped, by taking what those samples counted out
 * of the later totals. Call it for every sample. `kept` is a copy of the sample to correct,
 * or NULL if the sample is dropped.
 */
void counters_rebase(struct counter_totals *totals, const struct record *rec, u8 *kept);

/* Makes the totals that counters_rebase() writes start from zero again. */
void counters_restart(struct counter_totals *totals);
