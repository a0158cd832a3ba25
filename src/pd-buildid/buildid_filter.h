/* Puts a build id in each mapping as it passes, and caches or lists the binaries that were hit. */
#pragma once

#include "buildid/finder.h"
#include "cli/options.h"
#include "known_ids.h"

struct buildid_options {
	struct finder finder;
	struct path_ids known;
	struct id_set *skipped;
	const char *cache;
	bool no_cache, all, symbols_only;
	bool list, missing, kernel_maps, verify, prune; /* At most one mode is allowed. */
	double prune_days;
};

must_check struct error *buildid_filter_run(const struct options *options,
					    struct buildid_options *own);
