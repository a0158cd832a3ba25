/* Decides which functions got slower. COMPARING in pd-profile(1) states the method. */
#pragma once

#include "rows.h"

/*
 * Marks the rows whose self cost, in either scope, has grown by more than `percent` and by more
 * than noise would explain. Warns if the runs cannot show such a growth. Returns the number of
 * marked rows.
 */
size_t mark_regressions(struct profile *profile, double percent);

/* Names the marked rows on stderr, and fails the check. */
void report_regressions(const struct profile *profile, double percent);

/* Returns the chance that Student's t, with this many degrees of freedom, exceeds `t`. */
double student_tail(double t, unsigned int freedom);
