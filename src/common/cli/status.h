/* A tool's exit status and last messages. */
#pragma once

#include "base/error.h"

#define STATUS_DONE 0
#define STATUS_FOUND_SOMETHING 1

/* Returns the status that a shell would see, which for a signal is 128 plus its number. */
int exit_status(const struct error *err, bool strict);

/* Prints the warnings and `err`, and frees `err`. Returns the exit status, or dies by a signal. */
int conclude(struct error *err, bool strict);
