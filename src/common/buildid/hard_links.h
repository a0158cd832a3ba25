/*
 * A new hard link, such as perf makes for its cache, moves a file's ctime as a write does. A write
 * also moves the mtime, but cp -p and the like set the mtime back afterwards.
 */
#pragma once

#include "buildid/cache/cache.h"
#include "host/locate.h"

/*
 * Returns true if the mtime of the file just found, which has several links, can be believed.
 * `id` is the build id that the file states now.
 */
bool link_explains_ctime(const struct file_search *search, const struct cache *perf_cache,
			 const struct build_id *id);

/* Returns the time at which the file was created, or 0 if its file system does not say. */
s64 file_birth_time(int fd);
