/* The system's clocks, in nanoseconds. */
#pragma once

#include <time.h>

#include "base/types.h"

static inline s64 timespec_ns(struct timespec time)
{
	/* A file's time can be set to any value, so let the product wrap. */
	return (s64)((u64)time.tv_sec * NSEC_PER_SEC + time.tv_nsec);
}

static inline s64 clock_now(clockid_t clock)
{
	struct timespec now = { 0 };

	clock_gettime(clock, &now);
	return timespec_ns(now);
}
