#include "known_ids.h"

#include <ctype.h>
#include <errno.h>
#include <fcntl.h>

#include "base/hash.h"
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

/* Takes a line's id and the text after it. Returns why the line cannot be used, or NULL. */
typedef const char *id_taker(void *target, struct build_id id, const char *rest);

static const char *read_line(const char *line, id_taker *take, void *target)
{
	struct build_id id;
	const char *rest = build_id_parse(line + (strncasecmp(line, "0x", 2) ? 0 : 2), &id);

	if (!rest || id.size < MIN_BUILD_ID_SIZE || (*rest && !isblank((u8)*rest)))
		return "it does not start with a build id";
	return take(target, id, rest + strspn(rest, " \t"));
}

must_check static struct error *read_list(const char *path, id_taker *take, void *target)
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
		problem = read_line(line, take, target);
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

static const char *add_known(void *known, struct build_id id, const char *path)
{
	auto_free char *escaped = text_escape(path);

	if (!is_path(path))
		return "the build id is not followed by an absolute path";
	path_ids_note(known, &(struct build_id_entry){ id, HOST_MACHINE, CPUMODE_USER, escaped });
	return NULL;
}

struct error *known_ids_read(void *known, const char *path)
{
	return read_list(path, add_known, known);
}

struct id_set {
	u8 id[MAX_BUILD_ID_SIZE];
	UT_hash_handle hh;
};

static const char *add_to_set(void *target, struct build_id id, const char *rest)
{
	struct id_set **set = target;

	HASH_FINDNEW((*set), id, id.bytes, sizeof(id.bytes));
	return NULL;
}

struct error *id_set_read(void *set, const char *path)
{
	return read_list(path, add_to_set, set);
}

bool id_set_has(const struct id_set *set, const struct build_id *id)
{
	const struct id_set *found;

	HASH_FIND(hh, set, id->bytes, sizeof(id->bytes), found);
	return found && id->size;
}

void id_set_free(struct id_set *set)
{
	HASH_RELEASE(set, free);
}
