/* Sets up uthash with a faster hash function, and to end the tool if memory runs out. */
#pragma once

#include <string.h>

#include "base/alloc.h"

/* Returns the first slot to try for `key` in a table of 2^bits (Fibonacci hashing). */
static inline size_t hash_slot(u64 key, unsigned int bits)
{
	return (key * UINT64_C(0x9e3779b97f4a7c15)) >> (64 - bits);
}

/* Hashes a word at a time, which is several times as fast as uthash's function. */
static inline unsigned int hash_bytes(const void *bytes, size_t size)
{
	const u8 *next = bytes;
	u64 hash = size, word;

	for (; size >= sizeof(word); size -= sizeof(word), next += sizeof(word)) {
		memcpy(&word, next, sizeof(word));
		hash = hash_slot(hash ^ word, 64);
		hash ^= hash >> 32;
	}
	word = 0;
	if (size)
		memcpy(&word, next, size);
	/* Mix twice, or consecutive pids make every chain long before the table grows. */
	hash = hash_slot(hash ^ word, 64);
	return hash_slot(hash ^ hash >> 32, 32);
}

#define HASH_FUNCTION(key, size, hash) ((hash) = hash_bytes(key, size))
#define uthash_fatal(message) out_of_memory()
#include <uthash.h>

/* A table grows when a chain gets this long. Each link may be a cache miss. */
#undef HASH_BKT_CAPACITY_THRESH
#define HASH_BKT_CAPACITY_THRESH 6U

/*
 * Returns the element whose `field` holds the `size` bytes at `key`. A missing element is added,
 * zeroed but for its key. If `field` is a flexible array, a NUL follows the key.
 */
#define HASH_FINDNEW(table, field, key, size)                                                     \
	({                                                                                        \
		__typeof__(table) found_;                                                         \
		const size_t size_ = (size), end_ = offsetof(__typeof__(*found_), field) + size_; \
		HASH_FIND(hh, table, key, size_, found_);                                         \
		if (!found_) {                                                                    \
			found_ = xzalloc(MAX(sizeof(*found_), end_ + 1));                         \
			memcpy(&found_->field, key, size_);                                       \
			HASH_ADD(hh, table, field, size_, found_);                                \
		}                                                                                 \
		found_;                                                                           \
	})

/* Empties a table, handing each element to `release`. */
#define HASH_RELEASE(table, release)                         \
	do {                                                 \
		__typeof__(table) element_ = (table), next_; \
		HASH_CLEAR(hh, table);                       \
		for (; element_; element_ = next_) {         \
			next_ = element_->hh.next;           \
			release(element_);                   \
		}                                            \
	} while (0)
