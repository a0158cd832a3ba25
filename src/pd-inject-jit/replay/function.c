#include "function.h"

#include <errno.h>
#include <fcntl.h>

#include "base/alloc.h"
#include "base/diag.h"
#include "base/os/io.h"

void source_get(struct function_store *store, struct code_source *source, int fd)
{
	if (source->nr_users++)
		return;
	/* If no descriptor is left, the functions lose their code and keep their names. */
	source->fd = fcntl(fd, F_DUPFD_CLOEXEC, 0);
	store->nr_open_sources++;
}

void source_put(struct function_store *store, struct code_source *source)
{
	if (--source->nr_users)
		return;
	close_fd(&source->fd);
	store->nr_open_sources--;
}

struct jit_function *function_new(struct function_store *store, struct code_source *source,
				  const char *name, u64 address, u32 size, struct span eh_frame)
{
	const size_t name_size = strlen(name) + 1;
	struct jit_function *function =
		xresize(NULL, 1, sizeof(*function) + name_size + eh_frame.size);

	*function = (struct jit_function){ store->all, source, address, size, eh_frame.size };
	memcpy(function->name, name, name_size);
	if (eh_frame.size)
		memcpy(function->name + name_size, eh_frame.data, eh_frame.size);
	source->nr_users++;
	store->count++;
	return store->all = function;
}

static void free_function(struct function_store *store, struct jit_function **link)
{
	struct jit_function *function = *link;

	*link = function->next;
	source_put(store, function->source);
	store->count--;
	free(function);
}

static void mark_one(void *nr_visited, const struct mapping *mapping)
{
	struct jit_function *function = mapping->object;

	if (function)
		function->is_marked = true;
	++*(size_t *)nr_visited;
}

size_t functions_mark(const struct maps *maps)
{
	size_t nr_visited = 0;

	maps_visit(maps, 0, UINT64_MAX, mark_one, &nr_visited);
	return nr_visited;
}

void functions_sweep(struct function_store *store)
{
	for (struct jit_function *function = store->all; function; function = function->next) {
		if (function->source->entries && !function->source->is_marked)
			functions_mark(*function->source->entries);
		function->source->is_marked = true;
	}
	for (struct jit_function **link = &store->all, *function; (function = *link);) {
		function->source->is_marked = false;
		if (function->is_marked) {
			function->is_marked = false;
			link = &function->next;
		} else {
			free_function(store, link);
		}
	}
}

void function_store_release(struct function_store *store)
{
	while (store->all)
		free_function(store, &store->all);
}

static void warn_unreadable(struct code_source *source, int number)
{
	auto_free char *what = xasprintf("pid %d", source->pid);

	diag_unresolved(what, "some functions lack code or lines, as its dump cannot be read: %s",
			strerror(number));
	source->read_has_failed = true;
}

static struct cursor read_range(struct code_source *source, struct file_range range, u8 *to)
{
	const ssize_t count = read_at(source->fd, to, range.size, range.offset);

	if (count < 0 && !source->read_has_failed)
		warn_unreadable(source, source->fd < 0 ? EMFILE : errno);
	return cursor_over(to, count == (ssize_t)range.size ? range.size : 0, source->swap);
}

struct function_contents function_read(const struct jit_function *function)
{
	const struct function_records *records = &function->records;
	struct code_source *source = function->source;
	struct function_contents contents = { 0 };
	struct jitdump_code code;
	struct cursor body;
	u8 *bytes;

	if (!records->load.size)
		return contents;
	bytes = buffer_extend(&contents.records,
			      (size_t)records->load.size + records->debug_info.size);
	body = read_range(source, records->load, bytes);
	if (!jitdump_code_decode(&body, JIT_CODE_LOAD, &code) || code.size != function->size ||
	    strcmp(code.name, function->name) != 0)
		return contents;
	contents.code = code.bytes;
	body = read_range(source, records->debug_info, bytes + records->load.size);
	if (body.left)
		contents.lines =
			debug_info_decode(body, &code, &source->line_shift, &contents.nr_lines);
	return contents;
}

void function_contents_release(struct function_contents *contents)
{
	free(contents->lines);
	buffer_release(&contents->records);
}
