/* The TRACING_DATA feature: the formats of a capture's tracepoints. */
#pragma once

#include "base/buffer.h"
#include "base/error.h"

/* Adds to `ours` the formats that only `theirs` has. Fails if they give one id two meanings. */
must_check struct error *tracing_data_merge(struct buffer *ours, const struct buffer *theirs);
