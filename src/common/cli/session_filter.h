/* A filter that takes its records in order of time, and its samples with threads and stacks. */
#pragma once

#include "cli/filter.h"
#include "cli/finder_options.h"
#include "session/unnamed.h"

/* Each hook is given the tool's state. Any may be NULL. */
struct session_filter_hooks {
	struct session_hooks ordered;

	/* Changes the output's header, as in filter.h, once the architecture is known. */
	header_hook *header;

	/* The filter and the session are set up. A pipe's header is still to come. */
	must_check struct error *(*begin)(void *state);

	/* Sees each record as it arrives, and returns false if the session need not have it. */
	bool (*arrival)(void *state, const struct record *rec);

	/* Gets each FINISHED_ROUND after the session has delivered the records that it released. */
	void (*round)(void *state, const struct record *rec);

	/* The session has delivered everything, and the output is about to be finished. */
	must_check struct error *(*end)(void *state);
};

/* A session_filter starts as all zero. Options set the fields of the first group. */
struct session_filter {
	bool wants_symbols, wants_lines, wants_inlined;
	const char **caches;
	size_t nr_caches;
	struct finder finder;

	struct filter *filter;
	struct session session;
	struct dso_cache dsos;
	const struct session_filter_hooks *hooks;
	void *state;
	bool has_event_names;
};

must_check struct error *session_filter_add_cache(void *sf, const char *directory);

// clang-format off
#define SESSION_OPTIONS(sf)									\
	{ "cache", 0, "DIR", .help = "take binaries from this cache or tar file first",	\
	  .set = session_filter_add_cache, (sf), .is_list = true },			\
	FINDER_OPTIONS(&(sf)->finder)
// clang-format on

/* Works like filter_run(). Nothing is written to the output unless a hook writes it. */
must_check struct error *session_filter_run(struct session_filter *sf,
					    const struct options *options,
					    const struct session_filter_hooks *hooks, void *state);

/*
 * A tool that runs sessions of its own calls these two instead, before and after. The caches are
 * checked last, since an earlier filter of the pipeline may create them.
 */
must_check struct error *session_filter_open_dsos(struct session_filter *sf);
void session_filter_check_caches(const struct session_filter *sf);

/* Call this in the end, whether or not the filter has run. */
void session_filter_release(struct session_filter *sf);

/* Calls unnamed_warn(), and puts the counts into the report. */
void report_unnamed(struct report *report, struct unnamed_samples *counts, double max_percent);
