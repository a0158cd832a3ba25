/* A pool that holds one copy of each string, so that equal strings have equal addresses. */
#pragma once

/* A zeroed pool is empty. */
struct string_pool {
	struct pooled_string *table;
};

void string_pool_release(struct string_pool *pool);

/* Returns the pool's copy of `text`, which lasts as long as the pool. */
const char *intern(struct string_pool *pool, const char *text);

/* Interns `text` and frees it. Returns NULL if `text` is NULL. */
const char *intern_and_free(struct string_pool *pool, char *text);
