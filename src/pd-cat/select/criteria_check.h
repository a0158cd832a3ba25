/* Checks that the captures hold what the criteria select by. */
#pragma once

#include "criteria.h"
#include "pd-cat/capture.h"

/* Refuses criteria that cannot apply, and turns the percentages of --time into times. */
must_check struct error *criteria_check(struct criteria *criteria, const struct capture *captures,
					size_t count);
