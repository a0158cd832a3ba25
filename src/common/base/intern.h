/* A pool that holds one copy of each string, so that equal strings have equal addresses. */
#pragma once

#include "base/os/lock.h"

/* A zeroed pool is empty. Threads may share a pool. */
struct string_pool {
	struct pooled_string *table;
	pthread_mutex_t lock;
};

void string_pool_release(struct string_pool *pool);

/* Returns the pool's copy of `text`, which lasts as long as the pool. */
const char *intern(struct string_pool *pool, const char *text);

/* Interns `text`, and returns true if the pool did not have it before. */
bool intern_is_new(struct string_pool *pool, const char *text);

/* Interns `text` and frees it. Returns NULL if `text` is NULL. */
const char *intern_and_free(struct string_pool *pool, char *text);
