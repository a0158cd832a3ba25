/* Sends each record to what the user asked for: the listing, the folded stacks or the counts. */
#pragma once

#include "cli/session_filter.h"
#include "folded.h"
#include "listing.h"
#include "stats.h"

struct dump_options {
	bool header, stats, folded, json;
	bool unsorted, no_hex, by_period;
	double max_unnamed; /* A percentage. It is negative while the option has not been given. */
	struct selection selection;
};

must_check struct error *dump_capture(struct session_filter *sf, const struct options *options,
				      struct dump_options *wanted);
