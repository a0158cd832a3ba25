/*
 * Every record is passed on at once, except FINISHED_ROUND. That record promises that nothing
 * older is to come (rounds.h), so it is withheld while a running process may still write older
 * functions to its jitdump or perf map, and while an image is still collecting functions. The
 * next tool's round grows meanwhile, and this tool's memory does not.
 */
#pragma once

#include "cli/filter.h"
#include "pd-inject-jit/replay/replay.h"
#include "pd-inject-jit/replay/viewers.h"
#include "pd-inject-jit/runtime/table.h"
#include "stream/rounds.h"
#include "summary.h"

#define NO_LIMIT (-1.0)

struct injector {
	const char *cache_directory;
	double max_delay, max_unnamed;
	bool all;

	struct filter *filter;
	struct jit_env env;
	struct runtime_table runtimes;
	struct jit_replay replay;
	struct largest_mappings largest;
	struct rounds in, out;
	struct round_pacer pacer;
	u64 images_written_at, image_wait; /* Both are in the capture's time. */
	s64 withheld_since; /* The CLOCK_MONOTONIC time since which rounds are withheld, or 0. */
	s64 input_came_at, flushed_at; /* Both are on CLOCK_MONOTONIC. */
	struct summary summary;
	size_t nr_kept; /* The entries that forget_ended() last left. */
	struct buffer record;
	size_t nr_events_seen;
	u64 nr_rounds_withheld; /* The rounds left out because a runtime had not written enough. */
	u64 nr_rounds_merged;	/* The rounds left out for fewer images, or for hotspot. */
	u64 *last_round_count;	/* The one of those two counts that was raised last. */
	u64 nr_trimmed;
};

extern const struct filter_hooks injector_hooks;
