#include "perf_map.h"

#include <ctype.h>
#include <errno.h>
#include <fcntl.h>

#include "base/diag.h"
#include "base/os/clock.h"
#include "base/os/io.h"
#include "base/os/lines.h"
#include "base/text.h"

#define READ_SIZE (256 * KIB)
#define MAX_FUNCTION_SIZE (1024 * MIB)
#define ENDING_SIZE 256

/* A running process's map is searched for this often, until there is one. */
#define SEARCH_INTERVAL_NS (250 * NSEC_PER_MSEC)

/* A file's mtime can lag the real time by a timer tick, so comparisons allow this much. */
#define FILE_TIME_SLACK_NS (20 * NSEC_PER_MSEC)

void perf_map_init(struct perf_map *map, const struct nsinfo *ns)
{
	*map = (struct perf_map){ .own_tmp = nsinfo_open_directory(ns, "/tmp"), .fd = -1 };
	if (ns->was_found && map->own_tmp < 0 && errno == EACCES)
		map->problem = ROOT_IS_CLOSED;
}

void perf_map_close(struct perf_map *map)
{
	close_fd(&map->own_tmp);
	close_fd(&map->fd);
}

void perf_map_release(struct perf_map *map)
{
	perf_map_close(map);
	maps_release(&map->entries);
	maps_release(&map->fresh);
	free(map->path);
}

static bool try_map(struct perf_map *map, const struct roots *directories, pid_t pid,
		    const char *prefix, pid_t number)
{
	auto_free char *path = xasprintf("%sperf-%d.map", prefix, number);
	auto_file_search struct file_search search = file_search_begin(directories, pid, path);

	search.only_user_roots = true;
	if (!file_search_next(&search)) {
		if (search.failure != ENOENT && search.failure != EBADF)
			map->problem = open_failure(search.failure);
		return false;
	}
	map->fd = take_fd(&search.fd);
	free(map->path);
	map->path = xasprintf("/tmp/perf-%d.map", number);
	return true;
}

static bool try_our_tmp(struct perf_map *map, pid_t pid)
{
	auto_close int tmp = resolve_in_root(AT_FDCWD, "/tmp");

	return try_map(map, &(struct roots){ &(struct root){ .fd = tmp }, 1 }, pid, "", pid);
}

static bool open_map(struct perf_map *map, struct jit_env *env, const struct nsinfo *ns)
{
	const pid_t pid = ns->pid, inner = nsinfo_inner_pid(ns, &env->pid_namespaces);
	const struct roots its_tmp = { &(struct root){ .fd = map->own_tmp }, 1 };

	return try_map(map, &env->roots, pid, "/tmp/", inner) ||
	       (map->own_tmp >= 0 && try_map(map, &its_tmp, pid, "", inner)) ||
	       try_map(map, &env->jit_dirs, pid, "", pid) ||
	       (env->jit_dirs.count == 1 && try_map(map, &env->jit_dirs, pid, "", inner)) ||
	       (!host_mismatch(&env->host, 0) && try_our_tmp(map, pid));
}

bool perf_map_predates(const struct perf_map *map, struct host *host, s64 time)
{
	return host_capture_time(host, CLOCK_REALTIME, timespec_ns(map->status.st_mtim)) <
	       time - FILE_TIME_SLACK_NS;
}

/* Opens the map, and lets go of one that has been removed in favour of a new one. */
static bool find_map(struct perf_map *map, struct jit_env *env, const struct nsinfo *ns)
{
	auto_close int removed = -1;

	if (map->fd < 0 && map->path)
		return false;
	if (map->fd >= 0 && !fstat(map->fd, &map->status) && map->status.st_nlink)
		return true;
	removed = take_fd(&map->fd);
	if (!open_map(map, env, ns))
		map->fd = take_fd(&removed);
	return map->fd >= 0 && !fstat(map->fd, &map->status);
}

bool perf_map_is_flushed(struct perf_map *map, struct jit_env *env, const struct nsinfo *ns)
{
	const s64 now = clock_now(CLOCK_MONOTONIC);
	char last = 0;

	if (map->fd < 0 && now < map->next_search)
		return false;
	map->next_search = now + SEARCH_INTERVAL_NS;
	if (!find_map(map, env, ns))
		return false;
	/* The pid's last owner left this map, and the process may yet make its own. */
	if (!map->next_line && perf_map_predates(map, &env->host, ns->started)) {
		close_fd(&map->fd);
		free(map->path);
		map->path = NULL;
		return false;
	}
	return read_at(map->fd, &last, 1, MAX(map->status.st_size, 1) - 1) == 1 && last == '\n';
}

static bool parse_hex(char **text, u64 *number)
{
	char *start = *text + strspn(*text, " \t");

	errno = 0;
	*number = strtoull(start, text, 16);
	return isxdigit((u8)*start) && !errno && isblank((u8) * *text);
}

/*
 * Notes the part of a new function that had another name. Lines with one name may overlap
 * freely, as Ruby's do where a block replaces the last jump of the block before it.
 */
static void note_conflict(void *context, const struct mapping *earlier)
{
	const struct jit_function *old = earlier->object;
	struct jit_function *new = context;
	u64 start = MAX(earlier->start, new->address);
	u64 end = MIN(earlier->end, range_end(new->address, new->size));

	if (!strcmp(old->name, new->name)) {
		start = MAX(start, old->ambiguous_start);
		end = MIN(end, old->ambiguous_end);
	}
	if (start >= end)
		return;
	if (!new->ambiguous_end)
		new->ambiguous_start = start;
	new->ambiguous_end = end;
}

static void parse_line(struct perf_map *map, struct function_store *functions, char *line)
{
	struct mapping entry = { 0 };
	u64 size;

	line = trim_line(line);
	if (!*line || *line == '#')
		return;
	if (!parse_hex(&line, &entry.start) || !parse_hex(&line, &size) ||
	    size > MAX_FUNCTION_SIZE) {
		map->nr_malformed++;
		return;
	}
	if (!size)
		return;

	entry.end = range_end(entry.start, size);
	entry.object = function_new(functions, &map->source, line + strspn(line, " \t"),
				    entry.start, size, (struct span){ 0 });
	maps_visit(map->entries, entry.start, entry.end, note_conflict, entry.object);
	maps_insert(&map->entries, &entry);
	if (map->was_applied)
		maps_insert(&map->fresh, &entry);
}

/* Parses the complete lines in `text`, and returns their size in bytes. */
static size_t parse_lines(struct perf_map *map, struct function_store *functions,
			  struct buffer *text)
{
	u8 *start = text->data, *end;

	for (; (end = memchr(start, '\n', text->data + text->size - start)); start = end + 1) {
		*end = '\0';
		for (char *rest = (char *)start; rest;)
			parse_line(map, functions, strsep(&rest, "\r"));
	}
	return start - text->data;
}

static unsigned int hash_ending(const struct perf_map *map)
{
	const size_t size = MIN(map->next_line, ENDING_SIZE);
	u8 bytes[ENDING_SIZE] = { 0 };

	return read_at(map->fd, bytes, size, map->next_line - size) > 0 ? hash_bytes(bytes, size) :
									  0;
}

/* A JVM writes its whole map anew each time that it is asked for one. */
static void rewind_if_rewritten(struct perf_map *map)
{
	if (!map->next_line || hash_ending(map) == map->ending)
		return;
	map->next_line = 0;
	maps_release(&map->entries);
	maps_release(&map->fresh);
}

bool perf_map_read(struct perf_map *map, struct jit_env *env, const struct nsinfo *ns,
		   const struct mmap_trailer *trailer, bool is_complete)
{
	auto_buffer struct buffer text = { 0 };
	ssize_t count;
	u64 before;

	if (!find_map(map, env, ns))
		return false;
	rewind_if_rewritten(map);
	before = map->next_line;
	if (before && before == (u64)map->status.st_size)
		return false;
	map->source.pid = ns->pid;
	map->source.trailer = *trailer;
	map->source.entries = &map->entries;
	source_get(&env->functions, &map->source, map->fd);
	do {
		size_t taken;

		count = read_at(map->fd, buffer_reserve(&text, READ_SIZE), READ_SIZE,
				map->next_line + text.size);
		text.size += MAX(count, 0);
		if (!count && is_complete && text.size)
			buffer_put(&text, "\n", 1);
		taken = parse_lines(map, &env->functions, &text);
		buffer_consume(&text, taken);
		map->next_line += taken;
	} while (count > 0 && text.size <= MAX_LINE_SIZE);

	map->ending = hash_ending(map);
	if (count) {
		diag_unresolved(map->path, "offset 0x%" PRIx64 ": %s", map->next_line,
				count < 0 ? strerror(errno) : LINE_IS_TOO_LONG);
		perf_map_close(map);
	}
	source_put(&env->functions, &map->source);
	return map->next_line > before;
}
