/* One run of pd-profile: it finds the captures, reads them, and prints the profile. */
#pragma once

#include "cli/session_filter.h"
#include "profile.h"

enum view {
	VIEW_TABLE,
	VIEW_MARKDOWN,
	VIEW_JSON,
	VIEW_FOLDED,
	VIEW_PPROF,
	VIEW_FLAME,
};

struct request {
	struct profile_options profile;
	enum view view;
	size_t max_rows;
	struct label labels[MAX_LABELS]; /* The values of --label. */
	size_t nr_labels;
	const char **base_paths;
	size_t nr_base_paths;
	double max_unnamed;
	double fail_above; /* This is negative without --fail-above. */
};

must_check struct error *run_profiler(const struct request *request, const struct options *options,
				      struct session_filter *sf);
