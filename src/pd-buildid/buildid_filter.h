/* Puts a build id in each mapping as it passes, and caches or lists the binaries that were hit. */
#pragma once

#include "buildid/finder.h"
#include "cli/options.h"

struct buildid_options {
	struct finder finder;
	struct path_ids known;
	const char *cache;
	bool no_cache, all;
	bool list, missing, kernel_maps, verify, prune; /* At most one mode is allowed. */
	double prune_days;
};

must_check struct error *buildid_filter_run(const struct options *options,
					    struct buildid_options *own);
