/* Takes out of a function's name what differs between its builds, processes and JIT tiers. */
#pragma once

#include "base/types.h"

/* Both return a new string, which the caller frees. */
char *stable_jit_name(const char *name);
char *stable_native_name(const char *name);

/* Returns an anonymous function's stable name without its numbers, or NULL if it has none. */
char *name_without_numbers(const char *name);
