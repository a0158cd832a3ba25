/* The shell command of --filter, which runs once for each piece. */
#pragma once

#include "base/error.h"

/* Starts `command` with `name` in $FILE. `*input` is set to a pipe to its stdin. */
must_check struct error *command_start(const char *command, const char *name, pid_t *pid,
				       int *input);

/* Waits for the command. Returns an error that says how it failed, if it did. */
must_check struct error *command_wait(pid_t pid);
