/* --for-perf leaves out what an older perf cannot read, where that changes no meaning. */
#pragma once

#include "pd-cat/capture.h"

struct downgrade {
	unsigned int version; /* The older perf's PERF_VERSION(), or 0 without --for-perf. */
	u64 nr_records_dropped, nr_features_dropped;
	struct buffer changed;
};

/* Parses --for-perf into an unsigned int. */
must_check struct error *downgrade_set_version(void *version, const char *value);

void downgrade_init(struct downgrade *downgrade, unsigned int version);
void downgrade_release(struct downgrade *downgrade);

/* Changes the output's header, or returns an error that names what cannot be left out. */
must_check struct error *downgrade_header(struct downgrade *downgrade, struct header *header,
					  const struct input_capture *captures, size_t count);

/* Returns true if the older perf needs deferred call chains joined to their samples. */
bool downgrade_joins_callchains(const struct downgrade *downgrade);

/* Returns false to drop `rec`. May point `rec` at a changed copy, valid until the next call. */
bool downgrade_keeps(struct downgrade *downgrade, struct record *rec);
