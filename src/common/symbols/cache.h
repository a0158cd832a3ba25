/*
 * The build-id cache, in perf's layout:
 *
 *	DIR/PATH/ID/elf			a copy of the binary that was at PATH
 *	DIR/.copy/PATH/ID/elf		the same, where perf has put a hard link
 *	DIR/.jit/ID/elf			a JIT image
 *	DIR/.build-id/xx/REST		a link to the entry's directory
 *
 * Files and links appear by rename, so that runs can share a cache.
 */
#pragma once

#include <sys/stat.h>

#include "format/build_id.h"

struct cache {
	char *path; /* absolute */
};

/* `directory` is NULL for perf's own. Nothing is created until there is an entry. */
must_check struct error *cache_init(struct cache *cache, const char *directory);
void cache_release(struct cache *cache);

/* Is there an entry, and does it really have this id? */
bool cache_has(const struct cache *cache, const struct build_id *id);

/*
 * Is there no need to copy this file? There is, if the entry is smaller, as a
 * stripped twin is; or is a hard link, as perf's own are, which change when
 * the original is overwritten.
 */
bool cache_has_as_good(const struct cache *cache, const struct build_id *id, int fd);

/*
 * Copies the file that was mapped as `path`. Returns ERROR_INPUT, and adds
 * nothing, if the copy does not have `id`.
 */
must_check struct error *cache_add_copy(const struct cache *cache, const struct build_id *id,
					const char *path, int fd);

typedef struct error *cache_filler(void *context, int fd);

/*
 * Adds the JIT image that `fill` writes, readable by no more people than a file of
 * `source_mode`. `*path` gets a path to it that ends in `name`; the caller frees that.
 */
must_check struct error *cache_add_image(const struct cache *cache, const struct build_id *id,
					 const char *name, mode_t source_mode, cache_filler *fill,
					 void *context, char **path);
