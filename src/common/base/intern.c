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
	const size_t length = strlen(text);
	struct pooled_string *string;

	HASH_FIND(hh, pool->table, text, length, string);
	if (!string) {
		string = xzalloc(sizeof(*string) + length + 1);
		memcpy(string->text, text, length);
		HASH_ADD_KEYPTR(hh, pool->table, string->text, length, string);
	}
	return string->text;
}

const char *intern_and_free(struct string_pool *pool, char *text)
{
	auto_free char *owned = text;

	return owned ? intern(pool, owned) : NULL;
}
