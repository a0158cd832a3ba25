#include "known_ids.h"

#include <ctype.h>
#include <errno.h>
#include <fcntl.h>

#include "base/os/lines.h"
#include "base/text.h"
#include "format/header/path_ids.h"

/* A shorter word of hex digits, such as "added", is not taken for a build id. */
#define MIN_BUILD_ID_SIZE 4

static bool is_path(const char *text)
{
	return *text == '/' || *text == '[';
}

/* Tells a heading from a mistyped entry, which starts with hex digits or has a path second. */
static bool is_heading(const char *line)
{
	const char *gap = line + strcspn(line, " \t");

	return strspn(line, "0123456789abcdefABCDEFxX") < (size_t)2 * MIN_BUILD_ID_SIZE &&
	       !is_path(gap + strspn(gap, " \t"));
}

/* Returns why the line cannot be read, or NULL. */
static const char *read_line(struct path_ids *known, const char *line)
{
	struct build_id_entry entry = { .machine = HOST_MACHINE, .cpumode = CPUMODE_USER };
	const char *rest = build_id_parse(line + (strncasecmp(line, "0x", 2) ? 0 : 2), &entry.id);
	auto_free char *escaped = NULL;

	if (!rest || entry.id.size < MIN_BUILD_ID_SIZE || (*rest && !isblank((u8)*rest)))
		return "it does not start with a build id";
	rest += strspn(rest, " \t");
	if (!is_path(rest))
		return "the build id is not followed by an absolute path";
	entry.path = escaped = text_escape(rest);
	path_ids_note(known, &entry);
	return NULL;
}

struct error *known_ids_read(void *known, const char *path)
{
	auto_lines struct lines lines = lines_open(open(path, O_RDONLY | O_CLOEXEC));
	bool may_be_heading = true;

	for (const char *line, *problem; (line = lines_next(&lines));) {
		if (lines.has_nul)
			return error_new(ERROR_USAGE, "%s is binary or UTF-16; save it as UTF-8",
					 path);
		/* perf lists a binary without an id by its path alone. */
		if (!*line || *line == '#' || is_path(line))
			continue;
		problem = read_line(known, line);
		if (problem && !(may_be_heading && is_heading(line)))
			return error_new(ERROR_USAGE, "%s: line %zu: %s", path, lines.number,
					 problem);
		may_be_heading &= !!problem;
	}
	if (lines.is_too_long)
		return error_new(ERROR_USAGE, "%s: line %zu: " LINE_IS_TOO_LONG, path,
				 lines.number);
	if (!lines.file || ferror(lines.file))
		return error_new(ERROR_USAGE, "%s: %s", path, strerror(errno));
	return NULL;
}
