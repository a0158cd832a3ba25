/* Formatting numbers. A dump consists mostly of numbers, and printf() would be too slow. */
#pragma once

#include "base/buffer.h"

/* The longest formatted number, including a sign or 0x. */
#define MAX_DIGITS 21

extern const char decimal_pairs[2 * 100 + 1], hex_pairs[2 * 256 + 1];

/* Each write_*() returns the end of its text, and needs MAX_DIGITS bytes of room at `out`. */
char *write_long_decimal(char *out, u64 value);

static inline char *write_decimal(char *out, u64 value)
{
	if (value >= 100)
		return write_long_decimal(out, value);
	if (value >= 10)
		return mempcpy(out, &decimal_pairs[2 * value], 2);
	*out = (char)('0' + value);
	return out + 1;
}

static inline char *write_hex_byte(char *out, u8 byte)
{
	return mempcpy(out, &hex_pairs[2 * (size_t)byte], 2);
}

/* Writes 16 digits. */
static inline char *write_long_hex(char *out, u64 value)
{
#pragma GCC unroll 8
	for (int shift = 56; shift >= 0; shift -= 8)
		out = write_hex_byte(out, value >> shift);
	return out;
}

static inline char *write_hex(char *out, u64 value, int min_digits)
{
	const int count = MAX((67 - __builtin_clzll(value | 1)) / 4, min_digits);

	write_long_hex(out, value << (64 - 4 * count));
	return out + count;
}

/* Reserves room for `size` characters. Pass the end of the written text to text_advance(). */
static inline char *text_room(struct buffer *text, size_t size)
{
	return (char *)buffer_reserve(text, size);
}

static inline void text_advance(struct buffer *text, const char *end)
{
	text->size = end - (char *)text->data;
}

static inline void text_put(struct buffer *text, const char *string)
{
	size_t length = strlen(string);

	text_advance(text, mempcpy(text_room(text, length), string, length));
}

/* Puts the bytes as perf report -D shows them. */
void hexdump(struct buffer *text, struct span bytes);
