/* Adds to the cache. Files and links appear by rename, so that runs can share a cache. */
#pragma once

#include "buildid/cache/cache.h"
#include "buildid/elf_file.h"

/*
 * Copies a part of the binary that was mapped as `path`. Returns ERROR_INPUT, and
 * adds nothing, if the copy has a fault. A copy that is stored under a content id gets a note
 * that states the id. A file that cannot be reduced to `form` is copied as it is. A binary is not
 * replaced by a less complete form of it.
 */
must_check struct error *cache_add_copy(const struct cache *cache, const struct build_id *id,
					enum cache_part part, const char *path, int fd,
					enum elf_form form);

typedef must_check struct error *cache_filler(void *context, int fd);

/* Adds a JIT image's debug file, as cache_add_image() then adds the image. */
must_check struct error *cache_add_image_debug(const struct cache *cache, const struct build_id *id,
					       int source, cache_filler *fill, void *context);

/*
 * Adds the JIT image that `fill` writes, readable by no more people than the open file
 * `source`. `*path` gets the image's path, which ends in `name`. The caller frees it.
 */
must_check struct error *cache_add_image(const struct cache *cache, const struct build_id *id,
					 const char *name, int source, cache_filler *fill,
					 void *context, char **path);
