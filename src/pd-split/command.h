/*
 * The shell command of --filter, which runs once for each piece. A thread watches it, since the
 * main thread may be blocked in a write to a command that hangs.
 */
#pragma once

#include <pthread.h>

#include "base/error.h"

struct command {
	const char *file; /* The value of $FILE. */
	pid_t pid;
	int read_end; /* The command's stdin, kept open to see what it leaves unread. */
	pthread_t watcher;
	struct error *failure;
};

/* Starts `script`, and sets `*input` to a pipe to its stdin. `file` must outlive the command. */
must_check struct error *command_start(struct command *command, const char *script,
				       const char *file, int *input);

/* Waits for the command, whose input must be closed. Returns how it failed, if it did. */
must_check struct error *command_wait(struct command *command);
