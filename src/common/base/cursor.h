/*
 * Reading untrusted bytes, in either byte order and at any alignment.
 *
 * A cursor cannot leave its range. A read past the end yields zero and sets
 * `overrun`, which stays set, so a parser reads a whole structure and checks
 * once, before it uses what it read. The bare loads and stores are for
 * offsets that have been checked already.
 */
#pragma once

#include <string.h>

#include "base/types.h"

#define HOST_IS_BIG_ENDIAN (__BYTE_ORDER__ == __ORDER_BIG_ENDIAN__)

struct span {
	const u8 *data;
	size_t size;
};

static inline bool span_equal(struct span a, struct span b)
{
	return a.size == b.size && (!a.size || a.data == b.data || !memcmp(a.data, b.data, a.size));
}

/* Returns the span without its first `size` bytes, which must exist. */
static inline struct span span_after(struct span span, size_t size)
{
	return size ? (struct span){ span.data + size, span.size - size } : span;
}

struct cursor {
	const u8 *next;
	size_t left;
	bool swap; /* The bytes are not in this machine's order. */
	bool overrun;
};

/* The fields are set singly, as gcc would copy a struct literal, which stalls the CPU. */
static inline struct cursor cursor_over(const void *data, size_t size, bool swap)
{
	struct cursor c;

	c.next = data;
	c.left = size;
	c.swap = swap;
	c.overrun = false;
	return c;
}

static inline void cursor_fail(struct cursor *c)
{
	c->overrun = true;
	c->left = 0;
}

/* Steps over `size` bytes and returns them, or NULL. */
static inline const u8 *cursor_bytes(struct cursor *c, u64 size)
{
	const u8 *bytes = c->next;

	if (unlikely(size > c->left)) {
		cursor_fail(c);
		return NULL;
	}
	c->next += size;
	c->left -= size;
	return bytes;
}

/* Steps over `count` elements and returns them, or an empty span. */
static inline struct span cursor_array(struct cursor *c, u64 count, u64 element_size)
{
	const u8 *bytes;
	u64 size;

	if (unlikely(__builtin_mul_overflow(count, element_size, &size)))
		size = UINT64_MAX;
	bytes = cursor_bytes(c, size);
	return (struct span){ bytes, bytes ? size : 0 };
}

/* Steps over a string and its NUL. Returns "" if there is no NUL. */
static inline const char *cursor_string(struct cursor *c)
{
	const u8 *end = c->left ? memchr(c->next, '\0', c->left) : NULL;

	if (!end) {
		cursor_fail(c);
		return "";
	}
	return (const char *)cursor_bytes(c, end - c->next + 1);
}

/* Defines load_u16(), store_u16() and cursor_u16(), and likewise for u32 and u64. */
#define DEFINE_ACCESSORS(bits)                                                 \
	static inline u##bits load_u##bits(const u8 *bytes, bool swap)         \
	{                                                                      \
		u##bits value;                                                 \
		memcpy(&value, bytes, sizeof(value));                          \
		return unlikely(swap) ? __builtin_bswap##bits(value) : value;  \
	}                                                                      \
	static inline void store_u##bits(u8 *bytes, u##bits value, bool swap)  \
	{                                                                      \
		value = unlikely(swap) ? __builtin_bswap##bits(value) : value; \
		memcpy(bytes, &value, sizeof(value));                          \
	}                                                                      \
	static inline u##bits cursor_u##bits(struct cursor *c)                 \
	{                                                                      \
		const u8 *bytes = cursor_bytes(c, sizeof(u##bits));            \
		return likely(bytes) ? load_u##bits(bytes, c->swap) : 0;       \
	}

DEFINE_ACCESSORS(16)
DEFINE_ACCESSORS(32)
DEFINE_ACCESSORS(64)

/* Loads an integer of 1, 2, 4 or 8 bytes. */
static inline u64 load_sized(const u8 *bytes, size_t size, bool swap)
{
	return size == sizeof(u64) ? load_u64(bytes, swap) :
	       size == sizeof(u32) ? load_u32(bytes, swap) :
	       size == sizeof(u16) ? load_u16(bytes, swap) :
				     *bytes;
}

/* Extracts a C bit-field from a word. Big-endian machines fill a word from its top bit. */
static inline u64 bit_field(u64 word, unsigned int word_bits, unsigned int first,
			    unsigned int width, bool swap)
{
	return word >> (swap != HOST_IS_BIG_ENDIAN ? word_bits - first - width : first) &
	       (BIT(width) - 1);
}
