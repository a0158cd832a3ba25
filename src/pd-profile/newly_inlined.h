/*
 * If the new build inlines a helper that the base called, the helper's cost moves into its callers,
 * which are no slower for it. This finds how much of a row's inlined code may have moved so.
 */
#pragma once

#include "rows.h"

/* Sets `helpers` in every row. All runs must have been added, and renamed rows followed. */
void rows_find_called_helpers(struct profile *profile);

/* Returns how much the row's cost with inlined code may have grown by inlining alone. */
double row_newly_inlined(const struct profile *profile, const struct row *row);
