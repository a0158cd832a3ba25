/* Moving records into another capture, where their events have other ids and layouts. */
#pragma once

#include "format/header/header.h"

struct id_change {
	u64 from, to;
};

/* All zero changes no id. */
struct relabeling {
	struct id_change *changes;
	size_t nr_changes;
	u64 others; /* what any other id becomes; 0 leaves it as it is */
};

void relabeling_release(struct relabeling *relabeling);

/* Add all changes, then seal, then use. */
void relabeling_add(struct relabeling *relabeling, u64 from, u64 to);
void relabeling_seal(struct relabeling *relabeling);
u64 relabeled(const struct relabeling *relabeling, u64 id);

/* Makes every record of the event carry its id, where a reader finds it whatever the layout. */
void attr_add_identifier(struct buffer *attr);

/* Adds to `header` the event that `model` becomes, with this attr and these ids. */
must_check struct error *relabel_event(struct header *header, const struct event *model,
				       const struct buffer *attr, const struct buffer *ids);

/* What else changes when a guest's record moves into its host's capture. */
struct placement {
	u64 id;
	s32 cpu;
	enum cpumode cpumode;
};

struct destination {
	const struct header *header;
	const struct event *event; /* as rec->event, at most with IDENTIFIER and sample ids added */
	u64 time;
	const struct placement *placement; /* or NULL */
};

/* Makes `out` hold `rec` as it must be in the destination, which needs rec->event to be used. */
must_check struct error *relabel_record(const struct relabeling *relabeling,
					const struct record *rec, const struct destination *to,
					struct buffer *out);
