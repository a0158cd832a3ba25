/*
 * An anonymous function is named by its place in the source or by a counter, so a harmless edit
 * before it gives it another name, which may be that of its neighbour.
 */
#pragma once

#include "rows.h"

/* Where such functions seem to have new numbers, pairs the two sides' costs by their order. */
void rows_follow_renumbered(struct profile *profile);
