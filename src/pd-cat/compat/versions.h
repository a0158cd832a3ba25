/* What each release of perf added to the format, as far back as --for-perf goes. */
#pragma once

#include "base/types.h"

#define PERF_VERSION(major, minor) ((major)*100 + (minor))

#define OLDEST_PERF PERF_VERSION(5, 10)

/* For what no perf that we know of understands. */
#define FUTURE_PERF PERF_VERSION(7, 4)

struct addition {
	unsigned int number; /* of the bit, type or byte offset */
	unsigned int since;
	const char *name; /* NULL if it can be left out and no sample changes its meaning */
};

/* What is before a table's first number is older, and what is after its last is unknown. */
struct additions {
	const char *kind;
	const struct addition *list;
	size_t count;
};

extern const struct additions attr_field_additions, attr_flag_additions, sample_type_additions,
	read_format_additions, branch_type_additions, kernel_record_additions,
	user_record_additions, feature_additions;

/* If perf `version` lacks `number`, describes that. What is unknown is named by its kind. */
bool perf_lacks(unsigned int version, const struct additions *table, unsigned int number,
		struct addition *addition);
