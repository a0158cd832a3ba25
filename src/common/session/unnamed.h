/* Counts the samples whose innermost frame has no name, by binary, and says what to do. */
#pragma once

#include "session/frame_name.h"

/* A zeroed structure has no samples. It may outlive its sessions, but not their dso_cache. */
struct unnamed_samples {
	u64 nr_samples, nr_unnamed;
	struct unnamed_place *places;
};

void unnamed_release(struct unnamed_samples *counts);

/* Notes that a sample has no name. It must also be counted in `nr_samples`. */
void unnamed_add(struct unnamed_samples *counts, struct session *session, const struct frame *leaf);

/* Counts one sample. `leaf` is its innermost frame, or NULL if it has no frames. */
static inline void unnamed_count(struct unnamed_samples *counts, struct session *session,
				 const struct frame *leaf)
{
	counts->nr_samples++;
	if (unlikely(!leaf || !frame_name(session, leaf)->symbol))
		unnamed_add(counts, session, leaf);
}

/* Adds the counts in `from`, whose sessions must have had the same dso_cache. */
void unnamed_merge(struct unnamed_samples *into, const struct unnamed_samples *from);

/* The samples without a name in one binary, or in other memory. */
struct unnamed_place {
	struct unnamed_key {
		const char *name; /* The name of the mapped object, which is interned. */
		s64 machine;
	} key;
	u64 count;
	const char *title;
	const char *advice; /* The cause and its cure, or NULL if a warning has given them. */
	UT_hash_handle hh;
};

/*
 * Sorts the places, most samples first. Warns if more than 1% of the samples have no name, and
 * fails the check if more than `max_percent` have none.
 */
void unnamed_warn(struct unnamed_samples *counts, double max_percent);
