/* --known-build-ids: the lines of --list, or of perf buildid-list. */
#pragma once

#include "base/error.h"

/* An option setter, whose target is a struct path_ids. */
must_check struct error *known_ids_read(void *known, const char *path);
