/* perf's default clock cannot be read from user space, but it can be made to stamp a record. */
#pragma once

#include "base/types.h"

/* Measures perf's clock minus CLOCK_MONOTONIC to about 1 us. Returns false if not permitted. */
bool perf_clock_offset(s64 *offset);
