/* --known-build-ids and --skip-ids: the lines of --list, or of perf buildid-list. */
#pragma once

#include "base/error.h"
#include "format/build_id.h"

/* Sets the option: reads the file into the struct path_ids at `known`. */
must_check struct error *known_ids_read(void *known, const char *path);

/* A NULL pointer is the empty set. */
struct id_set;

/* Sets the option: adds the file's ids, which need no paths, to the struct id_set * at `set`. */
must_check struct error *id_set_read(void *set, const char *path);
bool id_set_has(const struct id_set *set, const struct build_id *id);
void id_set_free(struct id_set *set);
