/*
 * The build-id cache, in perf's layout:
 *
 *	DIR/PATH/ID/			the entry of the binary that was at PATH
 *	DIR/.copy/PATH/ID/		our entry, if perf has put a hard link in the first
 *	DIR/.jit/ID/			the entry of a JIT image
 *	DIR/.build-id/xx/REST		a link to the entry
 *
 * An entry is a directory. The files in it are called parts.
 */
#pragma once

#include <sys/stat.h>

#include "format/build_id.h"

struct elf_facts;

#define CACHE_LINKS ".build-id"
#define CACHE_IMAGES ".jit"

/* This suffix marks a file that is being written, or whose writer was killed. */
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
	char *path;		   /* An absolute path, or NULL if there is no cache. */
	struct cache_lease *lease; /* NULL if there is no cache, or it is a tar file. */
	struct tar_cache *tar;	   /* NULL unless `path` is a tar file. */
};

/* Creates no file. A NULL `directory` means perf's cache, and /dev/null means no cache. */
must_check struct error *cache_init(struct cache *cache, const char *directory);

/* Adds a tar file to a cache that is zeroed, or is made of tar files. */
void cache_add_tar(struct cache *cache, const char *path);

/* Works like cache_init() for a cache that is only read, which may also be a tar file. */
must_check struct error *cache_init_to_read(struct cache *cache, const char *path);
void cache_release(struct cache *cache);

/* Returns DIR/.build-id/xx/REST, which the caller frees. */
char *cache_link_path(const struct cache *cache, const struct build_id *id);

/* Opens a part as it is, or returns -1 and errno. */
int cache_open_unchecked(const struct cache *cache, const struct build_id *id,
			 enum cache_part part);

/* Returns why an open part cannot be trusted, or NULL. */
const char *cache_part_fault(int fd, const struct build_id *id, enum cache_part part);

/* Opens a part if it is there and has no fault; or returns -1. */
int cache_open(const struct cache *cache, const struct build_id *id, enum cache_part part);
bool cache_has(const struct cache *cache, const struct build_id *id, enum cache_part part);

/* Works like cache_open(), and also gives what elf_examine() says of the result. */
int cache_open_examined(const struct cache *cache, const struct build_id *id, enum cache_part part,
			struct elf_facts *facts);

/*
 * Returns true if the cached part is as good as the file `fd`. A smaller part may be stripped.
 * A hard link, as perf makes, changes when the original is overwritten. Of two forms, the fuller is
 * the better.
 */
bool cache_has_as_good(const struct cache *cache, const struct build_id *id, enum cache_part part,
		       int fd);

/* Works like cache_has_as_good() on what cache_open_examined() gave. */
bool cache_part_is_as_good(int cached, const struct elf_facts *facts, enum cache_part part, int fd);

/* Returns buildid.dir from perf-config(1), or perf's default cache. The caller frees the path. */
char *perf_config_cache_directory(void);
