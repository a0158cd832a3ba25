/*
 * Keeps --prune away from the JIT images of running pipelines, and lets runs take turns at
 * replacing a binary. All locks are on the cache's directories, so they need no file and end with
 * their process. Where a file system refuses locks, the tools go on without them.
 */
#pragma once

#include "buildid/cache/cache.h"

/* A lock that keeps --prune from the JIT images written during this run, or just before it. */
struct cache_lease {
	int fd; /* The locked directory, or -1. */
};

/* Starts the lease, unless it has started or the cache's directory does not exist yet. */
void cache_lease_start(const struct cache *cache);
void cache_lease_end(const struct cache *cache);

/*
 * Waits for the lock on the images, and returns a descriptor that holds it, or -1. `operation` is
 * LOCK_SH to add an image and LOCK_EX to remove one.
 */
int cache_lock_images(const struct cache *cache, int operation);

/* Waits for the right to replace this id's binary. Returns a descriptor that holds it, or -1. */
int cache_lock_binary(const struct cache *cache, const struct build_id *id);

/* Returns true if a lease covers an image of this mtime. `lock` is from cache_lock_images(). */
bool cache_is_leased(int lock, time_t written);
