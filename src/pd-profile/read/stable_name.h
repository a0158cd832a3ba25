/* Takes out of a function's name what differs between its builds, processes and JIT tiers. */
#pragma once

#include "base/types.h"

/* Both return a new string, which the caller frees. */
char *stable_jit_name(const char *name);
char *stable_native_name(const char *name);
