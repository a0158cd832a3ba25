/*
 * Cuts one capture down to the samples that meet the criteria, and the records that are
 * needed to name them. selector_init() reads the capture to find those records.
 */
#pragma once

#include "criteria.h"
#include "format/counters.h"
#include "pd-cat/capture.h"

struct selector {
	const struct criteria *criteria;
	struct input_capture *capture;
	struct buffer kept; /* A bit for each record, by serial number. */
	u64 nr_selected;
	bool keeps_guests; /* A selected sample of the host was taken while a guest ran. */
	struct counter_totals totals;
	struct buffer changed;
};

/*
 * Also removes from the capture the build ids of files that no kept record maps. Call
 * selector_release() even if this fails.
 */
must_check struct error *selector_init(struct selector *selector, const struct criteria *criteria,
				       struct input_capture *capture);
void selector_release(struct selector *selector);

/* Returns true if `rec`, the current record of capture_replay(), is to be kept. */
bool selector_has(const struct selector *selector, const struct record *rec);

/* Call this for every record. It may point `rec` at a changed copy, valid until the next call. */
bool selector_keeps(struct selector *selector, struct record *rec);

/* Removes the build ids of the files that only dropped records map. */
must_check struct error *prune_build_ids(const struct selector *selector);

/* Refuses criteria that cannot apply, and turns the percentages of --time into times. */
must_check struct error *criteria_check(struct criteria *criteria,
					const struct input_capture *captures, size_t count);
