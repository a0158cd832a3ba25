/* The CLOCK_DATA feature, which perf record -k writes: a reading of the wall clock. */
#pragma once

#include "format/header/header.h"

/* Readings this far apart are not from one boot. */
#define CLOCK_SLACK_NS (5 * NSEC_PER_SEC)

struct clock_data {
	clockid_t clock;
	u64 epoch; /* the wall clock when that clock was at zero */
};

/* False if the capture does not say. */
static inline bool clock_data_decode(const struct header *header, struct clock_data *data)
{
	struct cursor c = header_cursor(header, FEATURE_CLOCK_DATA);

	cursor_u32(&c); /* the version */
	data->clock = (clockid_t)cursor_u32(&c);
	data->epoch = cursor_u64(&c);
	data->epoch -= cursor_u64(&c);
	return !c.overrun;
}
