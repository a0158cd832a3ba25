#include "emitter.h"

#include <wchar.h>

#include "base/alloc.h"
#include "base/text.h"

void emit_put_signed(struct emitter *e, s64 value)
{
	char *out = text_room(e->out, MAX_DIGITS);

	if (value < 0)
		*out++ = '-';
	text_advance(e->out, write_decimal(out, value < 0 ? -(u64)value : (u64)value));
}

#define CHUNK_SIZE 16

static inline bool is_plain(u8 byte)
{
	return ((u8)(byte - ' ') <= '~' - ' ') & (byte != '"') & (byte != '\\');
}

/* This loop has no branch, so that the compiler can vectorize it. */
static bool is_plain_chunk(const char *bytes)
{
	u8 count = 0;

	for (size_t i = 0; i < CHUNK_SIZE; i++)
		count += is_plain(bytes[i]);
	return count == CHUNK_SIZE;
}

static size_t count_plain(const char *bytes, size_t length)
{
	size_t plain = 0;

	/* The last chunk may overlap the previous chunk. */
	while (length >= CHUNK_SIZE && plain < length &&
	       is_plain_chunk(bytes + MIN(plain, length - CHUNK_SIZE)))
		plain = MIN(plain + CHUNK_SIZE, length);
	while (plain < length && is_plain(bytes[plain]))
		plain++;
	return plain;
}

static char *write_json_character(char *out, const char **bytes, size_t left)
{
	const wchar_t last_control = 0x9f, last_character = 0x10ffff;
	mbstate_t state = { 0 };
	wchar_t character;
	size_t length = mbrtowc(&character, *bytes, left, &state);
	const char *start = *bytes;

	if (length > left || character > last_character) {
		++*bytes;
		return write_hex_byte(stpcpy(out, "\\\\x"), *start);
	}
	*bytes += length;
	if (character > last_control || is_plain(character))
		return mempcpy(out, start, length);
	if (character == '"' || character == '\\')
		return mempcpy(stpcpy(out, "\\"), start, 1);
	return write_hex(stpcpy(out, "\\u"), character, 4);
}

void emit_put_string(struct emitter *e, const char *bytes, size_t max_length)
{
	const size_t length = max_length ? strnlen(bytes, max_length) : 0;
	char *out = text_room(e->out, length * strlen("\\u0000") + MAX_DIGITS);
	const size_t plain = count_plain(bytes, length);

	if (e->is_json)
		*out++ = '"';
	out = length ? mempcpy(out, bytes, plain) : out;
	if (unlikely(plain < length)) {
		auto_free char *rest = allocated(strndup(bytes + plain, length - plain));
		auto_free char *escaped = e->is_json ? NULL : text_escape(rest);

		if (escaped)
			out = stpcpy(out, escaped);
		for (const char *next = rest, *end = rest + length - plain; !escaped && next < end;)
			out = write_json_character(out, &next, end - next);
	}
	if (e->is_json)
		*out++ = '"';
	text_advance(e->out, out);
}

void emit_put_bytes(struct emitter *e, struct span bytes)
{
	char *out = text_room(e->out, 2 * bytes.size + sizeof("\"\""));

	if (e->is_json)
		*out++ = '"';
	for (size_t i = 0; i < bytes.size; i++)
		out = write_hex_byte(out, bytes.data[i]);
	if (e->is_json)
		*out++ = '"';
	text_advance(e->out, out);
}
