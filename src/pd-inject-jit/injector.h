/*
 * Every record is passed on at once, except FINISHED_ROUND. That one promises
 * the reader that nothing older is to come (rounds.h), so it is withheld while a
 * running process may still write such functions into its dump. The reader's
 * round grows meanwhile, and our memory does not.
 */
#pragma once

#include "cli/filter.h"
#include "dump.h"
#include "placer.h"
#include "stream/rounds.h"

struct injector {
	/* From the command line: */
	struct dump_places places;
	const char *cache_directory;

	struct filter *filter;
	struct dump_context context;
	struct placer placer;
	struct rounds in, out;
	struct buffer record;

	struct dump **dumps, **open_dumps;
	size_t nr_dumps, nr_open_dumps;
	u64 nr_rounds_withheld, nr_trimmed;
};

extern const struct filter_hooks injector_hooks;
