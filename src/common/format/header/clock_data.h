/* The CLOCK_DATA feature, which perf record -k writes: a reading of the wall clock. */
#pragma once

#include "format/layout/layouts.h"

/* If the epochs of two captures differ by more than this, they are not from one boot. */
#define CLOCK_SLACK_NS (5 * NSEC_PER_SEC)

struct clock_data {
	clockid_t clock;
	u64 epoch; /* The wall-clock time at which `clock` read zero. */
};

/* Returns false if the feature is absent or too short. */
static inline bool clock_data_decode(const struct header *header, struct clock_data *data)
{
	struct fields fields;
	const bool is_whole = feature_parse(&fields, header, FEATURE_CLOCK_DATA);

	data->clock = (clockid_t)fields_number(&fields, "clockid");
	data->epoch = fields_number(&fields, "wall_time") - fields_number(&fields, "clock_time");
	return is_whole;
}
