/*
 * A cache that is read from the tar files of bundles, such as perf archive writes.
 *
 * The files are read at the first look-up, and their parts are kept in unlinked files. A member's
 * name only says which part of which id it claims to be: nothing is created under that name, and
 * no symbolic link is followed. Of several copies of a part, one is kept. Threads may share a
 * tar_cache.
 */
#pragma once

#include "buildid/cache/cache.h"

/* Returns true if `path` exists, and is a regular file or a pipe. */
bool may_be_tar_file(const char *path);

/* Adds a tar file to `*cache`, which starts as NULL. */
void tar_cache_add(struct tar_cache **cache, const char *path);
void tar_cache_free(struct tar_cache *cache);

/* Opens a part as it is, or returns -1 and errno. */
int tar_cache_open(struct tar_cache *cache, const struct build_id *id, enum cache_part part);

/* Returns the ids that have a part or a link. Sets `*is_whole` unless a file got a warning. */
struct build_id *tar_cache_list(struct tar_cache *cache, size_t *count, bool *is_whole);
