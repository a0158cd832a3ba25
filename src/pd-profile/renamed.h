/* Pairs the rows of one function whose name or binary differs between the two sides. */
#pragma once

#include "rows.h"

/* Moves the base's costs to the rows of the current side, and sets `renamed_to`. */
void rows_follow_renamed(struct profile *profile);
