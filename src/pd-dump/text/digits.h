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

/* Moves the two halves of each `2 * bits`-bit group apart, the high half to the lower address. */
#define SPREAD(words, bits)                                 \
	(HOST_IS_BIG_ENDIAN ? (words) | (words) << (bits) : \
			      (words) >> (bits) | (words) << 2 * (bits))

/* Writes 16 digits. Each nibble is spread to a byte, and all bytes become characters at once. */
static inline char *write_long_hex(char *out, u64 value)
{
	u64 words __attribute__((vector_size(16))) = { value >> 32, (u32)value };
	signed char digits __attribute__((vector_size(16)));

	words = SPREAD(words, 16) & 0x0000ffff0000ffff;
	words = SPREAD(words, 8) & 0x00ff00ff00ff00ff;
	words = SPREAD(words, 4) & 0x0f0f0f0f0f0f0f0f;
	digits = (__typeof__(digits))words;
	digits += '0' + ((digits > 9) & ('a' - '9' - 1));
	return mempcpy(out, &digits, sizeof(digits));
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
