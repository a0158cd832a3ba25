/* perf's default clock cannot be read from user space, but it can be made to stamp a record. */
#pragma once

#include "base/types.h"

/* Measures that clock minus CLOCK_MONOTONIC, to about a microsecond. False if we may not. */
bool perf_clock_offset(s64 *offset);
