/* Copying and merging the features of captures' headers. */
#pragma once

#include "format/header/path_ids.h"
#include "format/relabel.h"

/* Returns an empty header with the byte order and mode of `model`. */
static inline struct header header_like(const struct header *model)
{
	return (struct header){ .swap = model->swap,
				.mode = model->mode,
				.event_types.swap = model->swap };
}

/* Returns the cpumode that a host's capture uses for a guest's own cpumode. */
static inline enum cpumode cpumode_in_guest(enum cpumode own)
{
	return own == CPUMODE_USER ? CPUMODE_GUEST_USER : CPUMODE_GUEST_KERNEL;
}

/* Appends build ids and event types, and replaces every other feature but EVENT_DESC. */
void header_copy_features(struct header *to, const struct header *from);

/* Sets SAMPLE_TIME to zeros, which a writer can replace with the times that it wrote. */
void header_clear_sample_times(struct header *header);

/*
 * Merges the features of the capture `name` from the same machine, except its build ids.
 * `events` holds the merged event for each of that capture's events, by index.
 */
must_check struct error *header_merge_features(struct header *merged, const struct header *other,
					       const struct event *const *events, const char *name);

/*
 * Adds the build ids that are not in `listed`, and notes them there. The table holds one id
 * for each path, so a path that has several ids in `all_inputs` is left out.
 */
void header_merge_build_ids(struct header *merged, const struct header *other,
			    const struct path_ids *all_inputs, struct path_ids *listed);

/* Merges the groups and build ids of the guest that process `machine` runs. */
void header_merge_guest_features(struct header *merged, const struct header *guest,
				 const struct event *const *events, pid_t machine);

/* Adds the tracepoint formats of `other`. See tracing_data_merge() for `renumbered`. */
must_check struct error *header_merge_tracing_data(struct header *merged,
						   const struct header *other,
						   struct relabeling *renumbered);

/* Drops BRANCH_STACK if `other` lacks it, because perf report would show only branches. */
void header_merge_branch_stack(struct header *merged, const struct header *other);
