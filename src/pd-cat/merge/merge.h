/* Merges several captures from one machine into one capture. */
#pragma once

#include "pd-cat/capture.h"

struct merge {
	struct header header;
	struct path_ids build_ids; /* The build ids of all inputs. */
	u64 first_time;		   /* The earliest time in any input. */
	u64 last_time;		   /* The latest real time in any input. */
	/* Some input's history hit its limit, and might lack processes. */
	bool has_full_history;
	struct buffer relabeled, stamped;
};

/* Checks the captures and merges their headers. Call merge_release() even after an error. */
must_check struct error *merge_init(struct merge *merge, struct input_capture *captures,
				    size_t count);
void merge_release(struct merge *merge);

/* Returns false if the record repeats what another input says, and would hide names there. */
bool merge_keeps(const struct input_capture *capture, const struct record *rec);

/* Points `rec` at the record's merged form, which is valid until the next call. */
must_check struct error *merge_record(struct merge *merge, const struct input_capture *capture,
				      struct record *rec);

/* Fails if the captures conflict. Sets in_other_inputs for each pid that several captures have. */
must_check struct error *check_conflicts(struct input_capture *captures, size_t count);

/*
 * Adds the captures' events to `merged`, and sets each capture's relabeling and merged_events.
 * Inputs that recorded the same event share one merged event, so that perf shows one profile.
 */
must_check struct error *merge_events(struct header *merged, struct input_capture *captures,
				      size_t count);

/* Sets each capture's `first_piece`, and corrects the `first_time` of later pieces. */
void merge_find_pieces(struct input_capture *captures, size_t count);
