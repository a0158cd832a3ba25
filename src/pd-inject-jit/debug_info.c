/* u64 code address, u64 count; then u64 address, u32 line, u32 column and a file name for each. */
#include "debug_info.h"

#include <ctype.h>

#include "base/alloc.h"

#define ENTRY_SIZE 16
#define ELF_HEADER_SIZE 64
#define SAME_AS_BEFORE "\xff"

static bool is_a_name(const char *name)
{
	for (const char *c = name; *c; c++)
		if (iscntrl((u8)*c))
			return false;
	return *name && mbstowcs(NULL, name, 0) != (size_t)-1;
}

static struct source_line take_entry(struct cursor *c, u64 start)
{
	struct source_line line = { .offset = cursor_u64(c) - start };

	line.number = cursor_u32(c);
	cursor_u32(c);
	return line;
}

static bool take_entries(struct cursor c, u64 start, struct source_line *lines, size_t count)
{
	for (size_t i = 0; i < count; i++) {
		const char *name;

		lines[i] = take_entry(&c, start);
		name = cursor_string(&c);
		if (i && !strcmp(name, SAME_AS_BEFORE))
			lines[i].file = lines[i - 1].file;
		else if (is_a_name(name))
			lines[i].file = (struct span){ (const u8 *)name, strlen(name) };
		else
			return false;
	}
	return !c.overrun && c.left < sizeof(u64);
}

/* V8 ends a function's name with " FILE:LINE:COLUMN". Finds the FILE, if it is this long. */
static struct span file_in_name(const char *name, size_t length)
{
	const char *end = name + strlen(name);

	for (int i = 0; i < 2 && end; i++)
		end = memrchr(name, ':', end - name);
	if (!end || (size_t)(end - name) <= length || *(end - length - 1) != ' ')
		return (struct span){ 0 };
	return (struct span){ (const u8 *)end - length, length };
}

/* Node.js 20 writes noise for a file's name, but noise of the right length. */
static bool take_entries_with_noise(struct cursor c, const struct jitdump_code *function,
				    struct source_line *lines, size_t count)
{
	for (size_t padding = 0; padding < MIN(sizeof(u64), c.left); padding++) {
		size_t stride = (c.left - padding) / count;
		struct span file = { 0 };

		if (stride > ENTRY_SIZE + 1 && stride * count + padding == c.left)
			file = file_in_name(function->name, stride - ENTRY_SIZE - 1);
		if (!file.size)
			continue;
		for (size_t i = 0; i < count; i++) {
			lines[i] = take_entry(&c, function->address);
			lines[i].file = file;
			cursor_bytes(&c, file.size + 1);
			if (lines[i].offset > function->size + ELF_HEADER_SIZE)
				return false;
		}
		return true;
	}
	return false;
}

static int compare_lines(const void *left, const void *right)
{
	return COMPARE((s64)((const struct source_line *)left)->offset,
		       (s64)((const struct source_line *)right)->offset);
}

/* LLVM does not sign its dumps. But its lines start at the shift, or run past the code. */
static enum line_shift judge_shift(const struct source_line *lines, size_t count, u64 size)
{
	s64 first = (s64)lines[0].offset;

	if (first < ELF_HEADER_SIZE)
		return SHIFT_NONE;
	return first == ELF_HEADER_SIZE || lines[count - 1].offset > size ? SHIFT_ELF_HEADER :
									    SHIFT_UNKNOWN;
}

struct source_line *debug_info_decode(struct cursor record, const struct jitdump_code *function,
				      enum line_shift *shift, size_t *kept)
{
	u64 address = cursor_u64(&record), count = cursor_u64(&record);
	struct source_line *lines;

	*kept = 0;
	if (address != function->address || !count || count > record.left / (ENTRY_SIZE + 1))
		return NULL;
	lines = xresize(NULL, count, sizeof(*lines));
	if (!take_entries(record, address, lines, count) &&
	    !take_entries_with_noise(record, function, lines, count))
		return lines;

	qsort(lines, count, sizeof(*lines), compare_lines);
	if (*shift == SHIFT_UNKNOWN || (s64)lines[0].offset < ELF_HEADER_SIZE)
		*shift = judge_shift(lines, count, function->size);
	for (; *kept < count; ++*kept) {
		s64 offset = (s64)(lines[*kept].offset -
				   (*shift == SHIFT_ELF_HEADER ? ELF_HEADER_SIZE : 0));

		if (offset >= (s64)function->size)
			break;
		/* The first line also stands for the prologue before it. */
		lines[*kept].offset = *kept ? MAX(offset, 0) : 0;
	}
	return lines;
}
