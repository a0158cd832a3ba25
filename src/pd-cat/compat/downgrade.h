/* --for-perf: leaving out what an older perf chokes on, where that changes no meaning. */
#pragma once

#include "pd-cat/capture.h"

struct downgrade {
	unsigned int version; /* 0: none was asked for */
	u64 nr_records_dropped, nr_features_dropped;
	struct buffer changed;
};

/* An option setter, whose target is a struct downgrade. */
must_check struct error *downgrade_set_version(void *downgrade, const char *value);

/* Rewrites the header that these captures will have, or refuses by name. */
must_check struct error *downgrade_header(struct downgrade *downgrade, struct header *header,
					  const struct capture *captures, size_t count);

/* Does the older perf need deferred call chains to be joined to their samples? */
bool downgrade_joins_callchains(const struct downgrade *downgrade);

/* False if the record goes. It may point `rec` at a changed copy, valid until the next call. */
bool downgrade_keeps(struct downgrade *downgrade, struct record *rec);
