/*
 * Cuts one capture down to the samples that meet the criteria, and the records that are
 * needed to name them. selector_init() reads the capture once to find those records.
 */
#pragma once

#include "criteria.h"
#include "format/counters.h"
#include "pd-cat/capture.h"

struct selector {
	const struct criteria *criteria;
	struct capture *capture;
	bool *event_is_wanted;
	u64 *cgroup_ids; /* The ids of the wanted cgroups, sorted. */
	size_t nr_cgroup_ids;
	u64 last_time; /* The latest time that the criteria allow. */

	u8 *cookies; /* A bitmap of the deferred call chains that selected samples need. */
	u64 nr_selected;
	struct counter_totals totals;
	struct buffer changed;
};

/* Call selector_release() even if this fails. */
must_check struct error *selector_init(struct selector *selector, const struct criteria *criteria,
				       struct capture *capture);
void selector_release(struct selector *selector);

/* Call this for every record. It may point `rec` at a changed copy, valid until the next call. */
bool selector_keeps(struct selector *selector, struct record *rec);

/* Refuses criteria that cannot apply, and turns the percentages of --time into times. */
must_check struct error *criteria_check(struct criteria *criteria, const struct capture *captures,
					size_t count);
