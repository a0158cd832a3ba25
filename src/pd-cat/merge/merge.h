/* Several captures become one. */
#pragma once

#include "pd-cat/capture.h"

struct merge {
	struct header header;
	struct path_ids build_ids; /* of all inputs */
	u64 first_time;
	struct buffer relabeled, stamped;
};

/* Checks that they can be merged, and makes the header. merge_release() follows in any case. */
must_check struct error *merge_init(struct merge *merge, struct capture *captures, size_t count);
void merge_release(struct merge *merge);

/* Points `rec` at what it becomes, which is valid until the next call. */
must_check struct error *merge_record(struct merge *merge, const struct capture *capture,
				      struct record *rec);
