/*
 * The build-id cache, in perf's layout:
 *
 *	DIR/PATH/ID/			the entry of the binary that was at PATH
 *	DIR/.copy/PATH/ID/		the same, where perf has put a hard link
 *	DIR/.jit/ID/			that of a JIT image
 *	DIR/.build-id/xx/REST		a link to the entry
 *
 * An entry holds parts.
 */
#pragma once

#include <sys/stat.h>

#include "format/build_id.h"

#define CACHE_LINKS ".build-id"
#define CACHE_IMAGES ".jit"

/* Ends the name of a file that is being written, or whose writer was killed. */
#define CACHE_UNFINISHED ".pd-tmp"

enum cache_part {
	PART_ELF,
	PART_DEBUG,
	PART_VDSO,
	PART_KALLSYMS,
	NR_CACHE_PARTS,
};

extern const char *const cache_part_names[NR_CACHE_PARTS];

struct cache {
	char *path; /* absolute; NULL if there is no cache */
};

/*
 * `directory` is NULL for perf's own. As in perf, /dev/null means none.
 * Nothing is created until there is an entry.
 */
must_check struct error *cache_init(struct cache *cache, const char *directory);
void cache_release(struct cache *cache);

/* The caller frees it. */
char *cache_link_path(const struct cache *cache, const struct build_id *id);

/* Opens a part as it is, or returns -1 and errno. */
int cache_open_unchecked(const struct cache *cache, const struct build_id *id,
			 enum cache_part part);

/* Why an open part cannot be trusted, or NULL. */
const char *cache_part_fault(int fd, const struct build_id *id, enum cache_part part);

/* Opens a part if it is there and has no fault; or returns -1. */
int cache_open(const struct cache *cache, const struct build_id *id, enum cache_part part);
bool cache_has(const struct cache *cache, const struct build_id *id, enum cache_part part);

/*
 * Is there no need to copy this file? There is, if the part is smaller, as a
 * stripped twin is; or is a hard link, as perf's own are, which change when
 * the original is overwritten.
 */
bool cache_has_as_good(const struct cache *cache, const struct build_id *id, enum cache_part part,
		       int fd);
