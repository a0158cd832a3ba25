/*
 * Every record is passed on at once, except FINISHED_ROUND. That one promises
 * the reader that nothing older is to come (rounds.h), so it is withheld while a
 * running process may still write such functions into its dump or its map. The
 * reader's round grows meanwhile, and our memory does not.
 */
#pragma once

#include "cli/filter.h"
#include "pd-inject-jit/replay/replay.h"
#include "pd-inject-jit/runtime/table.h"
#include "stream/rounds.h"

#define NO_LIMIT (-1.0)

struct injector {
	/* From the command line, with the context's roots: */
	const char *cache_directory;
	double max_delay, max_unnamed;

	struct filter *filter;
	struct context context;
	struct sources sources;
	struct placer placer;
	struct rounds in, out;
	s64 withheld_since; /* on our own clock; 0 if no round is owed */
	struct buffer record;
	size_t nr_events_seen;
	u64 nr_rounds_withheld, nr_trimmed;
};

extern const struct filter_hooks injector_hooks;
