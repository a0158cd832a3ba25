/* The binaries that a capture maps, and their way into the cache. */
#pragma once

#include "base/hash.h"
#include "format/header.h"
#include "symbols/cache.h"

/* One path with one build id, or with none that is known. */
struct binary {
	struct build_id id;
	const char *path;   /* in `key` */
	int fd;		    /* a file that has this id, open until it is cached; or -1 */
	char *problem;	    /* why there is no id, or no such file */
	pid_t searched_for; /* the last process whose files were searched for it */
	bool hit;
	bool settled; /* it is in the cache, or there is no cache */
	UT_hash_handle hh;
	char key[]; /* the id, then the path */
};

struct binaries {
	struct cache cache; /* its path is NULL under --no-cache */
	struct binary *table;
	u64 nr_open, max_open;
	u64 nr_hit, nr_copied;
	struct error *cache_error; /* the first; the stream goes on */
};

void binaries_release(struct binaries *all);

/* Finds or adds the binary. */
struct binary *binaries_get(struct binaries *all, const char *path, const struct build_id *id);

/* Gives it an open file that has its id. The file may be deleted before a sample hits it. */
void binary_keep_file(struct binaries *all, struct binary *binary, int *fd);

/* Keeps the first reason given. */
void binary_set_problem(struct binary *binary, const char *format, ...) printf_like(2, 3);

/* A sample was, or may have been, in it: copies it into the cache. */
void binary_hit(struct binaries *all, struct binary *binary);

/* Adds those that were hit to the BUILD_ID feature, for the tools that look nowhere else. */
void binaries_extend_table(const struct binaries *all, struct header *header);

/* Leaves unresolved each binary that was hit and could not be cached. */
void binaries_note_problems(const struct binaries *all);
