/*
 * A record has u64 address and count. Each entry has u64 address, u32 line and column, and a
 * file.
 */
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

static struct jit_line read_entry(struct cursor *c, u64 start)
{
	struct jit_line line = { .offset = cursor_u64(c) - start };

	line.number = cursor_u32(c);
	cursor_u32(c);
	return line;
}

/* Erlang and QEMU end the entries with one for the function's end, with no line and no file. */
static bool is_terminator(const struct jit_line *line)
{
	return !line->number && !line->file.size;
}

static bool read_entries(struct cursor c, u64 start, struct jit_line *lines, size_t count)
{
	for (size_t i = 0; i < count; i++) {
		const char *name;

		lines[i] = read_entry(&c, start);
		name = cursor_string(&c);
		if (i && !strcmp(name, SAME_AS_BEFORE))
			lines[i].file = lines[i - 1].file;
		else if (is_a_name(name))
			lines[i].file = (struct span){ (const u8 *)name, strlen(name) };
		else if (*name || i + 1 < count || !is_terminator(&lines[i]))
			return false;
	}
	return !c.overrun && c.left < sizeof(u64);
}

/* Reads entries whose file names are garbage of the same length as `file`, and uses `file`. */
static bool read_entries_in(struct span file, struct cursor c, const struct jitdump_code *function,
			    struct jit_line *lines, size_t count)
{
	for (size_t i = 0; i < count; i++) {
		bool is_repeated;
		const u8 *end;

		lines[i] = read_entry(&c, function->address);
		lines[i].file = file;
		is_repeated = i && c.left >= sizeof(SAME_AS_BEFORE) &&
			      !memcmp(c.next, SAME_AS_BEFORE, sizeof(SAME_AS_BEFORE));
		cursor_bytes(&c, is_repeated ? strlen(SAME_AS_BEFORE) : file.size);
		end = cursor_bytes(&c, 1);
		if (!end || *end || lines[i].offset > function->size + ELF_HEADER_SIZE)
			return false;
	}
	return c.left < sizeof(u64);
}

/*
 * Node.js 18 and 20 write garbage for file names. But a function's name ends in " FILE:LINE"
 * or " FILE:LINE:COLUMN", and the garbage is as long as that FILE.
 */
static bool read_garbled_entries(struct cursor c, const struct jitdump_code *function,
				 struct jit_line *lines, size_t count)
{
	const char *name = function->name, *end = name + strlen(name), *colon;

	while ((colon = memrchr(name, ':', end - name)) &&
	       colon + 1 + strspn(colon + 1, "0123456789") == end)
		end = colon;
	for (const char *space = name; (space = memchr(space, ' ', end - space)); space++)
		if (space + 1 < end &&
		    read_entries_in((struct span){ (const u8 *)space + 1, end - space - 1 }, c,
				    function, lines, count))
			return true;
	return false;
}

static int compare_lines(const void *left, const void *right)
{
	return COMPARE((s64)((const struct jit_line *)left)->offset,
		       (s64)((const struct jit_line *)right)->offset);
}

/* Infers from the lines' addresses whether the runtime added an ELF header's size to them. */
static enum line_shift detect_shift(const struct jit_line *lines, size_t count, u64 size)
{
	s64 first = (s64)lines[0].offset;

	if (first < ELF_HEADER_SIZE)
		return SHIFT_NONE;
	return first == ELF_HEADER_SIZE || lines[count - 1].offset > size ? SHIFT_ELF_HEADER :
									    SHIFT_UNKNOWN;
}

struct jit_line *debug_info_decode(struct cursor record, const struct jitdump_code *function,
				   enum line_shift *shift, size_t *kept)
{
	u64 address = cursor_u64(&record), count = cursor_u64(&record);
	struct jit_line *lines;

	*kept = 0;
	if (address != function->address || !count || count > record.left / (ENTRY_SIZE + 1))
		return NULL;
	lines = xresize(NULL, count, sizeof(*lines));
	if (!read_entries(record, address, lines, count) &&
	    !read_garbled_entries(record, function, lines, count))
		return lines;

	if (is_terminator(&lines[count - 1])) {
		*shift = lines[count - 1].offset == function->size + ELF_HEADER_SIZE ?
				 SHIFT_ELF_HEADER :
				 SHIFT_NONE;
		if (!--count)
			return lines;
	}
	qsort(lines, count, sizeof(*lines), compare_lines);
	if (*shift == SHIFT_UNKNOWN || (s64)lines[0].offset < ELF_HEADER_SIZE)
		*shift = detect_shift(lines, count, function->size);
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
