/*
 * No record tells of a cgroup's end, so carrying every CGROUP record would make the pieces grow for
 * ever. Instead, a piece gets one just before its first sample in that cgroup.
 */
#pragma once

#include "format/record.h"

/* A zeroed table is empty. `piece` is a number that differs for each piece, and is not 0. */
struct known_cgroups {
	struct known_cgroup *table;
};

void cgroups_release(struct known_cgroups *cgroups);

/* Notes a CGROUP record that `piece` has. */
void cgroups_note(struct known_cgroups *cgroups, const struct record *rec, u64 piece);

/* Returns the record that `piece` lacks for the sample, and now counts as having, or nothing. */
struct span cgroups_missing(struct known_cgroups *cgroups, const struct record *sample, u64 piece);
