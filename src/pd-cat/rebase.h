/*
 * With perf record -e '{a,b}:S', samples carry running totals, and a reader takes
 * each one's period from the difference to the one before. So what the dropped
 * samples counted is taken out of the totals of those that stay.
 */
#pragma once

#include "format/sample.h"

/* All zero is empty. */
struct rebaser {
	struct running_total *totals;
};

void rebaser_release(struct rebaser *rebaser);

/* Is shown every sample. `kept` is a copy of it to correct, or NULL if it is dropped. */
void rebase_counters(struct rebaser *rebaser, const struct record *rec, u8 *kept);
