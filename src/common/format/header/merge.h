/* Joining the features that are a u32 count and as many entries. */
#pragma once

#include "format/header/header.h"

/* For entries that mean the same in any capture. */
void feature_append_entries(struct header *ours, const struct header *theirs, enum feature_id id);

/* GROUP_DESC. `places` has what each of their events has become, by its index. */
void feature_append_groups(struct header *ours, const struct header *theirs,
			   const struct event *const *places);
