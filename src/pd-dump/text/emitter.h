/*
 * An emitter writes either perf's text or JSON. A describer states each value once, with the label
 * that precedes it in perf's text and with its key in JSON:
 *
 *	emit_unsigned(e, ": lost:", "lost", count);
 *
 * Without a label a value is left out of the text; without a key, out of the JSON.
 */
#pragma once

#include "digits.h"

/* The key of a list's element. */
#define ELEMENT ""

struct emitter {
	struct buffer *out;
	bool is_json;
};

/* Puts the label or the key. Returns false if the value is to be left out. */
static force_inline bool emit_name(struct emitter *e, const char *label, const char *key)
{
	char *out;

	if (!e->is_json && label)
		text_put(e->out, label);
	if (!e->is_json || !key)
		return !e->is_json && label;
	out = text_room(e->out, strlen(key) + sizeof(",\"\":"));
	if (out[-1] != '{' && out[-1] != '[')
		*out++ = ',';
	if (*key) {
		*out++ = '"';
		out = mempcpy(mempcpy(out, key, strlen(key)), "\":", 2);
	}
	text_advance(e->out, out);
	return true;
}

/* The emit_put_*() functions put a value without a label or a key. */
void emit_put_signed(struct emitter *e, s64 value);
void emit_put_string(struct emitter *e, const char *bytes, size_t max_length);
void emit_put_bytes(struct emitter *e, struct span bytes);

static inline void emit_put_hex(struct emitter *e, u64 value, bool is_bare)
{
	char *out = text_room(e->out, MAX_DIGITS);

	if (e->is_json) {
		out = write_hex(mempcpy(out, "\"0x", 3), value, 1);
		*out++ = '"';
	} else {
		out = write_hex(is_bare || !value ? out : mempcpy(out, "0x", 2), value, 1);
	}
	text_advance(e->out, out);
}

/* Puts 16 hex digits in the text. It is inline because call chains use it for every frame. */
static inline void emit_put_long_hex(struct emitter *e, u64 value)
{
	if (e->is_json)
		emit_put_hex(e, value, false);
	else
		text_advance(e->out, write_long_hex(text_room(e->out, MAX_DIGITS), value));
}

static inline void emit_put_unsigned(struct emitter *e, u64 value)
{
	/* Many JSON parsers refuse or round a number above INT64_MAX. */
	if (unlikely(value > INT64_MAX && e->is_json))
		emit_put_hex(e, value, false);
	else
		text_advance(e->out, write_decimal(text_room(e->out, MAX_DIGITS), value));
}

#define DEFINE_EMIT(name, type, ...)                                               \
	static force_inline void emit_##name(struct emitter *e, const char *label, \
					     const char *key, type value)          \
	{                                                                          \
		if (emit_name(e, label, key))                                      \
			__VA_ARGS__;                                               \
	}

DEFINE_EMIT(unsigned, u64, emit_put_unsigned(e, value))
DEFINE_EMIT(signed, s64, emit_put_signed(e, value))
DEFINE_EMIT(hex, u64, emit_put_hex(e, value, false))	 /* The text is that of %#x. */
DEFINE_EMIT(bare_hex, u64, emit_put_hex(e, value, true)) /* The text is that of %x. */
DEFINE_EMIT(long_hex, u64, emit_put_long_hex(e, value))	 /* The text is that of %016x. */
DEFINE_EMIT(string, const char *, emit_put_string(e, value, SIZE_MAX))
DEFINE_EMIT(padded, struct span, emit_put_string(e, (const char *)value.data, value.size))
DEFINE_EMIT(bytes, struct span, emit_put_bytes(e, value))

static force_inline void emit_text(struct emitter *e, const char *text)
{
	emit_name(e, text, NULL);
}

/* Prints to the text only. It does not escape strings, so they must not come from the input. */
#define emit_printf(e, ...) ((e)->is_json ? (void)0 : buffer_printf((e)->out, __VA_ARGS__))

/* Puts a JSON boolean. The text gets `mark` if the value is true, and nothing otherwise. */
static inline void emit_flag(struct emitter *e, const char *mark, const char *key, bool value)
{
	if (emit_name(e, value ? mark : NULL, key) && e->is_json)
		text_put(e->out, value ? "true" : "false");
}

static inline void emit_null(struct emitter *e, const char *key)
{
	if (emit_name(e, NULL, key))
		text_put(e->out, "null");
}

/* Opens a JSON container: `bracket` is "[" for a list and "{" for an object. */
static inline void emit_open(struct emitter *e, const char *key, const char *bracket)
{
	if (emit_name(e, NULL, key))
		text_put(e->out, bracket);
}

static inline void emit_close(struct emitter *e, const char *bracket)
{
	if (e->is_json)
		text_put(e->out, bracket);
}

/* Opens the object that makes up one line of JSON. */
static inline void emit_begin_line(struct emitter *e)
{
	emit_close(e, "{");
}

static inline void emit_end_line(struct emitter *e)
{
	emit_close(e, "}\n");
}
