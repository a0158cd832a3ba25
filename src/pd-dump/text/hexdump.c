#include "digits.h"

#define PER_LINE ((size_t)16)

/* The columns of ".  0010:  65 63 ...  ec..." */
#define OFFSET_COLUMN 3
#define HEX_COLUMN 10
#define TEXT_COLUMN (HEX_COLUMN + 3 * PER_LINE + 1)
#define LINE_SIZE (TEXT_COLUMN + PER_LINE + 1)

static force_inline void write_line(char *line, size_t offset, const u8 *restrict bytes,
				    size_t count)
{
	char characters[PER_LINE] = {};

	memset(line, ' ', LINE_SIZE);
	line[0] = '.';
	*write_hex_byte(write_hex_byte(line + OFFSET_COLUMN, offset >> 8), offset) = ':';
#pragma GCC unroll 16
	for (size_t i = 0; i < count; i++)
		write_hex_byte(line + HEX_COLUMN + 3 * i, bytes[i]);
	for (size_t i = 0; i < count; i++)
		characters[i] = (char)(bytes[i] >= ' ' && bytes[i] <= '~' ? bytes[i] : '.');
	memcpy(line + TEXT_COLUMN, characters, count);
	line[LINE_SIZE - 1] = '\n';
}

void hexdump(struct buffer *text, struct span bytes)
{
	size_t at = 0;
	char *out;

	text_put(text, ".\n. ... raw event: size ");
	text_advance(text, write_decimal(text_room(text, MAX_DIGITS), bytes.size));
	text_put(text, " bytes\n");
	out = text_room(text, (bytes.size / PER_LINE + 1) * LINE_SIZE + 1);
	for (; bytes.size - at >= PER_LINE; at += PER_LINE, out += LINE_SIZE)
		write_line(out, at, bytes.data + at, PER_LINE);
	if (at < bytes.size) {
		write_line(out, at, bytes.data + at, bytes.size - at);
		out += LINE_SIZE;
	}
	*out++ = '\n';
	text_advance(text, out);
}
