/* String helpers. A name from a capture may hold any bytes, so escape it for output. */
#pragma once

#include <string.h>

#include "base/types.h"

/*
 * Returns printable UTF-8, safe for a terminal and for JSON: any other byte
 * becomes \xNN. The caller frees it. LC_CTYPE must be a UTF-8 locale.
 */
char *text_escape(const char *bytes);

/* Returns true if `text` is all printable ASCII, which needs no escaping. */
static inline bool text_is_plain(const char *text)
{
	while (*text >= ' ' && *text <= '~')
		text++;
	return !*text;
}

struct buffer;

/* Appends a frame of a folded stack, escaping semicolons as well as unprintable bytes. */
void text_put_folded(struct buffer *text, const char *name);

/* Cuts a byte order mark and white space, such as a CR, off a line of a text file. */
char *trim_line(char *line);

/* Tells whether `text` matches an extended shell pattern. Ends the tool if memory runs out. */
bool glob_matches(const char *pattern, const char *text);

/* Returns the ending of a noun that follows this number. */
static inline const char *plural(u64 count)
{
	return count == 1 ? "" : "s";
}

static inline bool starts_with(const char *text, const char *prefix)
{
	/* Most texts differ in the first few bytes, for which a call of strncmp() takes longer. */
	while (*prefix && *prefix == *text++)
		prefix++;
	return !*prefix;
}

static inline bool ends_with(const char *text, const char *suffix)
{
	size_t length = strlen(text);

	return length >= strlen(suffix) && !strcmp(text + length - strlen(suffix), suffix);
}

static inline const char *last_component(const char *path)
{
	const char *slash = strrchr(path, '/');

	return slash ? slash + 1 : path;
}
