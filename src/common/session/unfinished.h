/* Says how many user stacks could not be unwound to their ends, why, and what to do about it. */
#pragma once

#include "session/session.h"

/* Returns the name that reports give the cause, such as "copy_too_short". */
const char *unwind_end_name(enum unwind_end end);

/* Warns of each missing binary, and of each other cause that cut short over 1% of the stacks. */
void unfinished_warn(struct session *session);
