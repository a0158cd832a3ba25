/* uthash, failing as the rest of our allocation does. */
#pragma once

#include "base/alloc.h"

#define uthash_fatal(message) out_of_memory()
#include <uthash.h>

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

/* Where `key` starts in an open-addressed table of 2^bits slots (Fibonacci hashing). */
static inline size_t hash_slot(u64 key, unsigned int bits)
{
	return (key * UINT64_C(0x9e3779b97f4a7c15)) >> (64 - bits);
}
