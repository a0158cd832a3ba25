/*
 * Cuts one capture down to the samples that meet the criteria, and what those
 * need in order to resolve. That takes a reading to find out, before the one
 * that writes.
 */
#pragma once

#include "capture.h"
#include "pd-cat/select/criteria.h"
#include "rebase.h"

struct selector {
	const struct criteria *criteria;
	struct capture *capture;
	bool *event_is_wanted;
	u64 *cgroup_ids; /* sorted */
	size_t nr_cgroup_ids;
	u64 last_time; /* that the criteria allow */

	u8 *cookies; /* a Bloom filter: a false hit keeps a call chain that nothing uses */
	u64 nr_selected;
	struct rebaser rebaser;
	struct buffer changed;
};

/* Whatever this returns, selector_release() follows. */
must_check struct error *selector_init(struct selector *selector, const struct criteria *criteria,
				       struct capture *capture);
void selector_release(struct selector *selector);

/* Is shown every record. It may point `rec` at a changed copy, valid until the next call. */
bool selector_keeps(struct selector *selector, struct record *rec);
