/*
 * All that needs to see a whole capture before it writes. The inputs are
 * surveyed, and then each record goes through those of these that apply:
 *
 *	select -> merge -> downgrade -> sort -> join call chains -> suit a viewer -> write
 */
#pragma once

#include "cli/options.h"
#include "pd-cat/compat/downgrade.h"
#include "pd-cat/compat/viewer.h"
#include "pd-cat/select/criteria.h"

struct wishes {
	struct criteria criteria;
	struct downgrade downgrade;
	enum viewer_kind viewer;
	bool sort;
};

must_check struct error *rewrite(const struct options *options, struct wishes *wishes,
				 const char *const *paths, size_t count);
