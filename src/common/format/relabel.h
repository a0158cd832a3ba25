/* Moving records into another capture, where their events have other ids and layouts. */
#pragma once

#include "format/header.h"

struct id_change {
	u64 from, to;
};

/* All zero changes no id. */
struct relabeling {
	struct id_change *changes;
	size_t nr_changes;
};

void relabeling_release(struct relabeling *relabeling);

/* Add all changes, then seal, then use. */
void relabeling_add(struct relabeling *relabeling, u64 from, u64 to);
void relabeling_seal(struct relabeling *relabeling);
u64 relabeled(const struct relabeling *relabeling, u64 id);

struct destination {
	const struct header *header;
	const struct event *event; /* as rec->event, at most with IDENTIFIER and sample ids added */
	u64 time;		   /* for a record other than a SAMPLE */
};

/* Makes `out` hold `rec` as it must be in the destination, which needs rec->event to be used. */
must_check struct error *relabel_record(const struct relabeling *relabeling,
					const struct record *rec, const struct destination *to,
					struct buffer *out);
