#include "base/os/lines.h"

#include "base/alloc.h"
#include "base/os/io.h"
#include "base/text.h"

#define READ_SIZE (16 * KIB)

struct lines lines_open(int fd)
{
	return (struct lines){ .file = fd < 0 ? NULL : allocated(fdopen(fd, "r")) };
}

void lines_close(struct lines *lines)
{
	close_file(&lines->file);
	buffer_release(&lines->text);
}

/* Returns the first LF, or the first CR that is known not to precede an LF, or NULL. */
static const u8 *find_line_end(const u8 *text, size_t size)
{
	const u8 *feed = memchr(text, '\n', size);
	const size_t length = feed ? (size_t)(feed - text) : size;
	const u8 *bare = length ? memchr(text, '\r', length - 1) : NULL;

	return bare ? bare : feed;
}

/* Reads until a whole line, or more than MAX_LINE_SIZE, is buffered. Returns the line's length. */
static size_t gather_line(struct lines *lines)
{
	struct buffer *text = &lines->text;

	for (size_t count = 1;; text->size += count) {
		const size_t left = text->size - lines->next;
		const u8 *end = left ? find_line_end(text->data + lines->next, left) : NULL;

		if (end || !count || left > MAX_LINE_SIZE)
			return end ? (size_t)(end - text->data) - lines->next : left;
		buffer_consume(text, lines->next);
		lines->next = 0;
		count = fread(buffer_reserve(text, READ_SIZE + 1), 1, READ_SIZE, lines->file);
	}
}

char *lines_next(struct lines *lines)
{
	size_t length;
	char *line;

	if (!lines->file || lines->is_too_long)
		return NULL;
	length = gather_line(lines);
	if (lines->next == lines->text.size)
		return NULL;
	line = (char *)lines->text.data + lines->next;
	line[length] = '\0';
	lines->next = MIN(lines->next + length + 1, lines->text.size);
	lines->number++;
	lines->has_nul = strlen(line) != length;
	lines->is_too_long = length > MAX_LINE_SIZE;
	return lines->is_too_long ? NULL : trim_line(line);
}
