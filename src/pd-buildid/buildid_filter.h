/* Stamps each mapping as it passes, and has the binaries that were hit cached or listed. */
#pragma once

#include "buildid/identify.h"
#include "cli/filter.h"
#include "pd-buildid/cache/cache_writer.h"
#include "pd-buildid/hits/hits.h"

enum purpose {
	PURPOSE_STAMP,
	PURPOSE_LIST,
	PURPOSE_LIST_MISSING,
};

/* The command line fills in `purpose` and parts of the next three. */
struct stamper {
	enum purpose purpose;
	struct finder finder;
	struct path_ids known;
	struct identifier identifier;
	struct keeper keeper;
	struct hits hits;

	struct filter *filter;
	struct buffer record;
	u64 nr_stamped, nr_hit;
};

extern const struct filter_hooks stamper_hooks;
