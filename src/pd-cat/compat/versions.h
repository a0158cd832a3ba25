/* What each release of perf added to the format, as far back as --for-perf goes. */
#pragma once

#include "base/types.h"

#define PERF_VERSION(major, minor) ((major)*100 + (minor))

#define OLDEST_PERF PERF_VERSION(5, 10)

/* Anything that no known perf understands is treated as added in this version. */
#define FUTURE_PERF PERF_VERSION(7, 4)

struct format_addition {
	unsigned int number; /* The bit, the type or the byte offset. */
	unsigned int since;
	const char *name; /* The name in a refusal, or NULL if it can safely be left out. */
};

/* Every perf knows the numbers below a table's first, and none knows those above its last. */
struct addition_table {
	const char *kind;
	const struct format_addition *list;
	size_t count;
};

extern const struct addition_table attr_field_additions, attr_flag_additions, sample_type_additions,
	read_format_additions, branch_type_additions, kernel_record_additions,
	user_record_additions, feature_additions;

/* Returns true if perf `version` lacks `number`, and describes the number in `addition`. */
bool perf_lacks(unsigned int version, const struct addition_table *table, unsigned int number,
		struct format_addition *addition);
