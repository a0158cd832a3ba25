/* Stamps each mapping as it passes, and works out from the samples which binaries to cache. */
#pragma once

#include "cli/filter.h"
#include "identify.h"
#include "machine/machine.h"
#include "stream/order.h"
#include "stream/rounds.h"
#include "touched.h"

struct stamper {
	/* From the command line, with identifier.roots: */
	const char *cache_directory;
	bool no_cache;
	bool all_are_hit;

	struct filter *filter;
	struct identifier identifier;
	struct touched_set touched;
	struct order changes; /* only these are put in order, never the stream */
	struct rounds rounds;
	struct machine machine;
	struct buffer record;
	u64 nr_stamped;
};

extern const struct filter_hooks stamper_hooks;
