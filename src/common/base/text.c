#include "base/text.h"

#include <ctype.h>
#include <errno.h>
#include <fnmatch.h>
#include <wchar.h>
#include <wctype.h>

#include "base/alloc.h"
#include "base/buffer.h"

char *text_escape(const char *bytes)
{
	struct buffer out = { 0 };

	for (size_t left = strlen(bytes), length; left; bytes += length, left -= length) {
		mbstate_t state = { 0 };
		wchar_t character;

		length = mbrtowc(&character, bytes, left, &state);
		if (length <= left && iswprint(character)) {
			buffer_put(&out, bytes, length);
		} else {
			length = 1;
			buffer_printf(&out, "\\x%02x", (u8)*bytes);
		}
	}
	buffer_put_zeros(&out, 1);
	return (char *)out.data;
}

void text_put_folded(struct buffer *text, const char *name)
{
	auto_free char *escaped = text_is_plain(name) ? NULL : text_escape(name);

	for (name = escaped ? escaped : name; *name;) {
		const size_t length = strcspn(name, ";");

		buffer_put(text, name, length);
		name += length;
		if (*name && name++)
			buffer_printf(text, "\\x3b");
	}
}

char *trim_line(char *line)
{
	static const char byte_order_mark[] = "\xef\xbb\xbf";
	char *end;

	if (starts_with(line, byte_order_mark))
		line += strlen(byte_order_mark);
	line += strspn(line, " \t");
	for (end = line + strlen(line); end > line && isspace((u8)end[-1]);)
		*--end = '\0';
	return line;
}

bool glob_matches(const char *pattern, const char *text)
{
	errno = 0;
	if (!fnmatch(pattern, text, FNM_EXTMATCH))
		return true;
	/* fnmatch() allocates, and can report a failed allocation as a mismatch. */
	if (errno == ENOMEM)
		out_of_memory();
	return false;
}
