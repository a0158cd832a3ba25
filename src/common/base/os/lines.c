#include "base/os/lines.h"

#include "base/alloc.h"
#include "base/os/io.h"
#include "base/text.h"

#define READ_SIZE (16 * KIB)

struct lines lines_open(int fd)
{
	return (struct lines){ .file = fd < 0 ? NULL : allocated(fdopen(fd, "r")) };
}

struct lines lines_within(struct span text, size_t offset, size_t size)
{
	const u8 *start = text.data + offset;
	const u8 *last = memrchr(start, '\n', MIN(size, text.size - offset));
	struct lines lines = { 0 };

	if (last) {
		buffer_put(&lines.text, start, last + 1 - start);
		lines.next = offset ? (u8 *)rawmemchr(start, '\n') + 1 - start : 0;
	}
	return lines;
}

void lines_close(struct lines *lines)
{
	close_file(&lines->file);
	buffer_release(&lines->text);
}

/* Returns the first LF, or the first CR that is known not to precede an LF, or NULL. */
static const u8 *find_line_end(const struct lines *lines, const u8 *text, size_t size)
{
	const u8 *feed = memchr(text, '\n', size);
	const size_t length = feed ? (size_t)(feed - text) : size;
	const u8 *bare = length && !lines->is_plain ? memchr(text, '\r', length - 1) : NULL;

	return bare ? bare : feed;
}

/* Replaces the lines that have been read with more text. Returns false at the end of the file. */
static bool read_more(struct lines *lines)
{
	struct buffer *text = &lines->text;
	size_t count;

	buffer_consume(text, lines->next);
	lines->next = 0;
	count = fread(buffer_reserve(text, READ_SIZE + 1), 1, READ_SIZE, lines->file);
	text->size += count;
	lines->is_plain =
		!memchr(text->data, '\r', text->size) && !memchr(text->data, '\0', text->size);
	return count;
}

/* Reads until a whole line, or more than MAX_LINE_SIZE, is buffered. Returns the line's length. */
static size_t gather_line(struct lines *lines)
{
	const struct buffer *text = &lines->text;

	for (;;) {
		const size_t left = text->size - lines->next;
		const u8 *end = left ? find_line_end(lines, text->data + lines->next, left) : NULL;

		if (likely(end))
			return (size_t)(end - text->data) - lines->next;
		if (left > MAX_LINE_SIZE || !lines->file || !read_more(lines))
			return left;
	}
}

static bool is_visible(char c)
{
	return c > ' ' && c <= '~';
}

char *lines_next(struct lines *lines)
{
	size_t length;
	char *line;

	if (lines->is_too_long)
		return NULL;
	length = gather_line(lines);
	if (lines->next == lines->text.size)
		return NULL;
	line = (char *)lines->text.data + lines->next;
	lines->next = MIN(lines->next + length + 1, lines->text.size);
	lines->number++;
	lines->length = length;
	lines->has_nul = !lines->is_plain && memchr(line, '\0', length);
	lines->is_too_long = length > MAX_LINE_SIZE;
	line[length] = '\0';
	if (unlikely(lines->has_nul || !is_visible(line[0]) || !is_visible(line[length - 1]))) {
		line = trim_line(line);
		lines->length = strlen(line);
	}
	return lines->is_too_long ? NULL : line;
}
