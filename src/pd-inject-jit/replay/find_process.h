/* Whose is a function? A dump gives pids as its writers see them, and perf as it saw them. */
#pragma once

#include "pd-inject-jit/jitdump/jitdump.h"

/*
 * Puts perf's pid and tid in `change`, and returns that process. NULL if the
 * function is of no process that exists at this moment of `machine`.
 */
const struct process *find_owner(const struct machine *machine, struct dump *dump,
				 struct change *change);
