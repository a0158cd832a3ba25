/* The names that perf_event.h gives to an attr's type and config. */
#pragma once

#include "base/types.h"

/* These return NULL for a value that has no name. The caller frees the text. */
char *event_type_constant(u32 type);
char *event_config_constant(u32 type, u64 config);
