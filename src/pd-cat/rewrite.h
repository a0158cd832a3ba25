/*
 * Runs pd-cat when it must see its inputs whole before it writes. A first pass surveys each
 * input, and a filter then finds what to keep. In the last pass, each record goes through the
 * steps that the options call for:
 *
 *	select -> merge -> downgrade -> sort -> join call chains -> adapt to a viewer -> write
 */
#pragma once

#include "cli/options.h"
#include "pd-cat/compat/downgrade.h"
#include "pd-cat/compat/viewer.h"
#include "pd-cat/select/criteria.h"

struct cat_options {
	struct criteria criteria;
	unsigned int perf_version; /* The PERF_VERSION() of --for-perf, or 0. */
	enum viewer_kind viewer;
	bool sort;
	const char *context;
};

must_check struct error *rewrite(const struct options *options, struct cat_options *opts,
				 const char *const *paths, size_t count);
