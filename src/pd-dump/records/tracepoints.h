/* Describing a tracepoint's raw data by its format in the capture's tracing data. */
#pragma once

#include "format/header/header.h"
#include "pd-dump/text/emitter.h"

/* The formats are parsed on first use, so a zeroed structure is ready. */
struct tracepoints {
	struct tep_handle *formats;
	size_t parsed_size; /* The size of the parsed feature, which a pipe may replace. */
};

void tracepoints_release(struct tracepoints *tracepoints);

/* Describes nothing if the event is not a tracepoint with a format. */
void tracepoint_describe(struct tracepoints *tracepoints, const struct header *header,
			 const struct event *event, struct span raw, struct emitter *e);
