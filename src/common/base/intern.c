#include "base/intern.h"

#include "base/hash.h"

struct pooled_string {
	UT_hash_handle hh;
	char text[];
};

void string_pool_release(struct string_pool *pool)
{
	HASH_RELEASE(pool->table, free);
}

const char *intern(struct string_pool *pool, const char *text)
{
	LOCK_SCOPE(&pool->lock);

	return HASH_FINDNEW(pool->table, text, text, strlen(text))->text;
}

bool intern_is_new(struct string_pool *pool, const char *text)
{
	LOCK_SCOPE(&pool->lock);
	const size_t before = HASH_COUNT(pool->table);

	HASH_FINDNEW(pool->table, text, text, strlen(text));
	return HASH_COUNT(pool->table) > before;
}

const char *intern_and_free(struct string_pool *pool, char *text)
{
	auto_free char *owned = text;

	return owned ? intern(pool, owned) : NULL;
}
