#include "perf_map.h"

#include <ctype.h>
#include <elf.h>
#include <errno.h>
#include <fcntl.h>

#include "base/diag.h"
#include "base/os/io.h"
#include "base/os/lines.h"
#include "base/text.h"

#define READ_SIZE (256 * KIB)
#define MAX_FUNCTION_SIZE (1024 * MIB)

/* An image is a sparse file as long as its functions, and file systems limit that length. */
#define MAX_IMAGE_SPAN BIT(40)

struct perf_map_parser {
	struct perf_map *map;
	struct jit_env *env;
	const struct mmap_trailer *trailer;
	pid_t pid;
	struct elf_builder builder;
	struct jit_image *image;
};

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
	maps_release(&map->names);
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
	map->path = xasprintf("/tmp/perf-%d.map", number);
	return true;
}

static bool open_map(struct perf_map *map, struct jit_env *env, const struct nsinfo *ns)
{
	const pid_t pid = ns->pid, inner = nsinfo_inner_pid(ns, &env->pid_namespaces);
	auto_close int our_tmp = resolve_in_root(AT_FDCWD, "/tmp");
	const struct roots tchildren = { &(struct root){ .fd = map->own_tmp }, 1 };
	const struct roots ours = { &(struct root){ .fd = our_tmp }, 1 };

	return try_map(map, &env->roots, pid, "/tmp/", inner) ||
	       try_map(map, &tchildren, pid, "", inner) ||
	       try_map(map, &env->jit_dirs, pid, "", pid) ||
	       (env->jit_dirs.count == 1 && try_map(map, &env->jit_dirs, pid, "", inner)) ||
	       (!host_mismatch(&env->host, 0) && try_map(map, &ours, pid, "", pid));
}

static bool parse_hex(char **text, u64 *number)
{
	char *start = *text + strspn(*text, " \t");

	errno = 0;
	*number = strtoull(start, text, 16);
	return isxdigit((u8)*start) && !errno && isblank((u8) * *text);
}

static void write_image(struct perf_map_parser *parser)
{
	const struct elf_options options = { .pid = parser->pid,
					     .source_fd = parser->map->fd,
					     .elf_machine = EM_NONE };

	if (parser->image)
		image_store_write(&parser->env->images, &parser->builder, options, parser->image);
	builder_release(&parser->builder);
	parser->image = NULL;
}

/* The part of a new line's range in which earlier lines gave other names. */
struct name_conflict {
	const struct perf_map *map;
	const struct mapping *name;
	u64 start, end;
};

static void note_conflict(void *context, const struct mapping *earlier)
{
	struct name_conflict *conflict = context;
	const u64 start = MAX(earlier->start, conflict->name->start);

	if (!mapping_has_tag(earlier, OBJECT_AMBIGUOUS) &&
	    maps_find(conflict->map->names, start)->object == conflict->name->object)
		return;
	conflict->start = MIN(conflict->start, start);
	conflict->end = MIN(earlier->end, conflict->name->end);
}

/*
 * Adds a line's mapping, and tags the part of it that had another name. Lines with one name may
 * overlap freely, as Ruby's do where a block replaces the last jump of the block before it.
 */
static void add_entry(struct perf_map *map, const struct mapping *entry, const char *text)
{
	const uintptr_t hash = hash_bytes(text, strlen(text));
	const struct mapping name = { entry->start, entry->end,
				      .object = tagged_object(hash << 2, OBJECT_PATH_HASH) };
	struct name_conflict conflict = { map, &name, .start = UINT64_MAX };

	maps_visit(map->entries, entry->start, entry->end, note_conflict, &conflict);
	maps_insert(&map->names, &name);
	maps_insert(&map->entries, entry);
	if (conflict.start < conflict.end)
		maps_insert(&map->entries,
			    &(struct mapping){ conflict.start, conflict.end,
					       entry->pgoff + (conflict.start - entry->start),
					       .object = tagged_object((uintptr_t)entry->object,
								       OBJECT_AMBIGUOUS) });
}

static void parse_line(struct perf_map_parser *parser, char *line)
{
	struct perf_map *map = parser->map;
	struct jit_function function = { 0 };
	struct mapping entry = { 0 };

	line = trim_line(line);
	if (!*line || *line == '#')
		return;
	if (!parse_hex(&line, &function.address) || !parse_hex(&line, &function.size) ||
	    function.size > MAX_FUNCTION_SIZE) {
		map->nr_malformed++;
		return;
	}
	if (!function.size)
		return;

	if (!parser->image)
		parser->image = image_store_add(&parser->env->images, parser->trailer);
	function.name = line + strspn(line, " \t");
	entry.start = function.address;
	entry.end = range_end(function.address, function.size);
	entry.object = parser->image;
	entry.pgoff = builder_add(&parser->builder, &function);
	add_entry(map, &entry, function.name);
	if (builder_size(&parser->builder) >= FULL_IMAGE_SIZE ||
	    parser->builder.high >= MAX_IMAGE_SPAN)
		write_image(parser);
}

/* Parses the complete lines in `text`, and returns their size in bytes. */
static size_t parse_lines(struct perf_map_parser *parser, struct buffer *text)
{
	u8 *start = text->data, *end;

	for (; (end = memchr(start, '\n', text->data + text->size - start)); start = end + 1) {
		*end = '\0';
		for (char *rest = (char *)start; rest;)
			parse_line(parser, strsep(&rest, "\r"));
	}
	return start - text->data;
}

bool perf_map_read(struct perf_map *map, struct jit_env *env, const struct nsinfo *ns,
		   const struct mmap_trailer *trailer, bool is_complete)
{
	struct perf_map_parser parser = { map, env, trailer, ns->pid };
	auto_buffer struct buffer text = { 0 };
	const u64 before = map->next_line;
	ssize_t count;

	if ((map->fd < 0 && (map->path || !open_map(map, env, ns))) || fstat(map->fd, &map->status))
		return false;
	do {
		size_t taken;

		count = read_at(map->fd, buffer_reserve(&text, READ_SIZE), READ_SIZE,
				map->next_line + text.size);
		text.size += MAX(count, 0);
		if (!count && is_complete && text.size)
			buffer_put(&text, "\n", 1);
		taken = parse_lines(&parser, &text);
		buffer_consume(&text, taken);
		map->next_line += taken;
	} while (count > 0 && text.size <= MAX_LINE_SIZE);

	if (count) {
		diag_unresolved(map->path, "offset 0x%" PRIx64 ": %s", map->next_line,
				count < 0 ? strerror(errno) : LINE_IS_TOO_LONG);
		perf_map_close(map);
	}
	write_image(&parser);
	return map->next_line > before;
}
