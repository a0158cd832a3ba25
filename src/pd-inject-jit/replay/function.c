#include "function.h"

#include <errno.h>
#include <fcntl.h>

#include "base/alloc.h"
#include "base/diag.h"
#include "base/os/io.h"

/* Functions often run in the order of their compilation, so a read takes the next ones too. */
#define WINDOW_SIZE (16 * KIB)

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
	store->window_source = NULL;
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
	buffer_release(&store->window);
}

static void warn_unreadable(struct code_source *source, int number)
{
	auto_free char *what = xasprintf("pid %d", source->pid);

	diag_unresolved(what, "some functions lack code or lines, as its dump cannot be read: %s",
			strerror(number));
	source->read_has_failed = true;
}

/* Returns the bytes of a range of the dump, which are valid until the next call, or none. */
static struct cursor read_range(struct function_store *store, struct code_source *source,
				struct file_range range)
{
	struct buffer *bytes = &store->window;

	if (store->window_source != source || range.offset < store->window_offset ||
	    range.offset + range.size > store->window_offset + bytes->size) {
		const size_t size = MAX(range.size, WINDOW_SIZE);
		ssize_t count;

		bytes->size = 0;
		count = read_at(source->fd, buffer_reserve(bytes, size), size, range.offset);
		if (count < 0 && !source->read_has_failed)
			warn_unreadable(source, source->fd < 0 ? EMFILE : errno);
		if (count < (ssize_t)range.size)
			return (struct cursor){ 0 };
		bytes->size = count;
		store->window_source = source;
		store->window_offset = range.offset;
	}
	return cursor_over(bytes->data + (range.offset - store->window_offset), range.size,
			   source->swap);
}

struct function_contents function_read(struct function_store *store,
				       const struct jit_function *function)
{
	const struct function_records *records = &function->records;
	struct code_source *source = function->source;
	struct function_contents contents = { 0 };
	struct jitdump_code code;
	struct cursor body;

	if (!records->load.size)
		return contents;
	/* The lines come first in the dump. They are copied, since the next read may move them. */
	if (records->debug_info.size) {
		body = read_range(store, source, records->debug_info);
		buffer_put(&contents.debug_info, body.next, body.left);
		contents.debug_info.swap = source->swap;
	}
	body = read_range(store, source, records->load);
	if (!jitdump_code_decode(&body, JIT_CODE_LOAD, &code) || code.size != function->size ||
	    strcmp(code.name, function->name) != 0)
		return contents;
	contents.code = code.bytes;
	if (contents.debug_info.size)
		contents.lines = debug_info_decode(buffer_cursor(&contents.debug_info), &code,
						   &source->line_shift, &contents.nr_lines);
	return contents;
}

void function_contents_release(struct function_contents *contents)
{
	free(contents->lines);
	buffer_release(&contents->debug_info);
}
