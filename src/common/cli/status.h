/* How a run ends. */
#pragma once

#include "base/error.h"

#define STATUS_DONE 0
#define STATUS_FOUND_SOMETHING 1

/* What a shell would see; for an end by a signal, 128 plus its number. */
int exit_status(const struct error *err, bool strict);

/* Prints the warnings and the error, frees that, and returns the status or dies by the signal. */
int conclude(struct error *err, bool strict);
