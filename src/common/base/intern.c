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
	return HASH_FINDNEW(pool->table, text, text, strlen(text))->text;
}

const char *intern_and_free(struct string_pool *pool, char *text)
{
	auto_free char *owned = text;

	return owned ? intern(pool, owned) : NULL;
}
