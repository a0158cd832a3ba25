/* Moving records into another capture, where their events have other ids and layouts. */
#pragma once

#include "format/header/header.h"

/* A map from old event ids to new ones. When zeroed, it changes no id. */
struct relabeling {
	struct id_map change_of; /* An old id's index in `new_ids`, plus one. */
	u64 *new_ids;
	size_t nr_changes;
	u64 others; /* The new id for all unlisted ids, or 0 to leave them unchanged. */
};

void relabeling_release(struct relabeling *relabeling);

void relabeling_add(struct relabeling *relabeling, u64 from, u64 to);
u64 relabeled(const struct relabeling *relabeling, u64 id);

/* Makes every record of the event carry its id, at an offset that is the same for all events. */
void attr_add_identifier(struct buffer *attr);

/* Adds an event to `header` that has the name of `model`, and this attr and these ids. */
must_check struct error *relabel_event(struct header *header, const struct event *model,
				       const struct buffer *attr, const struct buffer *ids);

/* The values that a guest's record takes when it moves into its host's capture. */
struct guest_placement {
	u64 id;
	s32 cpu;
	enum cpumode cpumode;
};

struct relabel_target {
	const struct header *header;
	const struct event
		*event; /* The record's new event, which may only add IDENTIFIER and sample ids. */
	u64 time;
	const struct guest_placement *placement; /* NULL unless the record is a guest's. */
};

/* Replaces the contents of `out` with `rec`, in the ids and the layout of its destination. */
must_check struct error *relabel_record(const struct relabeling *relabeling,
					const struct record *rec, const struct relabel_target *to,
					struct buffer *out);
