/*
 * One description, two outputs. A describer states each value once, with the label
 * that precedes it in perf's text and with its key in JSON:
 *
 *	form_unsigned(f, ": lost:", "lost", count);
 *
 * Without a label a value is left out of the text; without a key, out of the JSON.
 */
#pragma once

#include "digits.h"

/* The key of a list's element. */
#define ELEMENT ""

struct form {
	struct buffer *out;
	bool is_json;
};

/* Puts the label or the key. False if the value is left out. */
static inline __attribute__((always_inline)) bool form_name(struct form *f, const char *label,
							    const char *key)
{
	char *out;

	if (!f->is_json && label)
		text_put(f->out, label);
	if (!f->is_json || !key)
		return !f->is_json && label;
	out = text_room(f->out, strlen(key) + sizeof(",\"\":"));
	if (out[-1] != '{' && out[-1] != '[')
		*out++ = ',';
	if (*key) {
		*out++ = '"';
		out = mempcpy(mempcpy(out, key, strlen(key)), "\":", 2);
	}
	text_advance(f->out, out);
	return true;
}

/* These put a value alone. */
void form_put_signed(struct form *f, s64 value);
void form_put_string(struct form *f, const char *bytes, size_t max_length);
void form_put_bytes(struct form *f, struct span bytes);

static inline void form_put_hex(struct form *f, u64 value, bool is_bare)
{
	char *out = text_room(f->out, MAX_DIGITS);

	if (f->is_json) {
		out = write_hex(mempcpy(out, "\"0x", 3), value, 1);
		*out++ = '"';
	} else {
		out = write_hex(is_bare || !value ? out : mempcpy(out, "0x", 2), value, 1);
	}
	text_advance(f->out, out);
}

/* Call chains are mostly these. */
static inline void form_put_long_hex(struct form *f, u64 value)
{
	if (f->is_json)
		form_put_hex(f, value, false);
	else
		text_advance(f->out, write_long_hex(text_room(f->out, MAX_DIGITS), value));
}

static inline void form_put_unsigned(struct form *f, u64 value)
{
	/* Many parsers refuse a larger number, or round it. */
	if (unlikely(value > INT64_MAX && f->is_json))
		form_put_hex(f, value, false);
	else
		text_advance(f->out, write_decimal(text_room(f->out, MAX_DIGITS), value));
}

#define DEFINE_FORM(name, type, ...)                                            \
	static inline __attribute__((always_inline)) void form_##name(          \
		struct form *f, const char *label, const char *key, type value) \
	{                                                                       \
		if (form_name(f, label, key))                                   \
			__VA_ARGS__;                                            \
	}

DEFINE_FORM(unsigned, u64, form_put_unsigned(f, value))
DEFINE_FORM(signed, s64, form_put_signed(f, value))
DEFINE_FORM(hex, u64, form_put_hex(f, value, false))	 /* as %#x */
DEFINE_FORM(bare_hex, u64, form_put_hex(f, value, true)) /* as %x */
DEFINE_FORM(long_hex, u64, form_put_long_hex(f, value))	 /* as %016x */
DEFINE_FORM(string, const char *, form_put_string(f, value, SIZE_MAX))
DEFINE_FORM(padded, struct span, form_put_string(f, (const char *)value.data, value.size))
DEFINE_FORM(bytes, struct span, form_put_bytes(f, value))

static inline __attribute__((always_inline)) void form_text(struct form *f, const char *text)
{
	form_name(f, text, NULL);
}

/* For text that says again, in another way, what has a key already. Its strings are not escaped. */
#define form_printf(f, ...) ((f)->is_json ? (void)0 : buffer_printf((f)->out, __VA_ARGS__))

/* In the text, `mark` stands for true. */
static inline void form_flag(struct form *f, const char *mark, const char *key, bool value)
{
	if (form_name(f, value ? mark : NULL, key) && f->is_json)
		text_put(f->out, value ? "true" : "false");
}

static inline void form_null(struct form *f, const char *key)
{
	if (form_name(f, NULL, key))
		text_put(f->out, "null");
}

/* `bracket` is "[" for a list and "{" for an object. */
static inline void form_open(struct form *f, const char *key, const char *bracket)
{
	if (form_name(f, NULL, key))
		text_put(f->out, bracket);
}

static inline void form_close(struct form *f, const char *bracket)
{
	if (f->is_json)
		text_put(f->out, bracket);
}

/* Around a line of JSON. */
static inline void form_begin_line(struct form *f)
{
	form_close(f, "{");
}

static inline void form_end_line(struct form *f)
{
	form_close(f, "}\n");
}

/* Word number `index` of words that single spaces separate; empty past their end. */
struct span nth_word(const char *words, u64 index);
