/* --known-build-ids: the lines of --list, or of perf buildid-list. */
#pragma once

#include "base/error.h"

/* Sets the option: reads the file into the struct path_ids at `known`. */
must_check struct error *known_ids_read(void *known, const char *path);
