/* --context: gives a piece of perf record --switch-output what the piece before it left live. */
#pragma once

#include "cli/options.h"

/* Copies options->input, after the records that are live at the end of the capture at `path`. */
must_check struct error *copy_with_context(const struct options *options, const char *path);
