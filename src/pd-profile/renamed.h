/* Pairs the rows of one function whose name or binary differs between the two sides. */
#pragma once

#include "rows.h"

/* Brings the costs of both sides into one row, and sets `renamed_to` in the other. */
void rows_follow_renamed(struct profile *profile);
