/* Takes each record to whatever was asked for, in perf's order or in the stream's. */
#pragma once

#include "cli/filter.h"
#include "folded.h"
#include "listing.h"
#include "stats.h"
#include "stream/order.h"

struct dumper {
	/* From the command line, with parts of `scene` and `folded`: */
	bool wants_header, wants_stats, wants_folded;
	bool unsorted, no_hex;
	struct emitter emitter;
	struct selection selection;

	struct filter *filter;
	struct scene scene;
	struct folded folded;
	struct listing listing;
	struct stats stats;
	struct tracepoints tracepoints;
	struct event_names event_names;
	bool has_names;
	struct order order;
	struct error *damage; /* the first malformed record; the dump goes on */
};

extern const struct filter_hooks dumper_hooks;
