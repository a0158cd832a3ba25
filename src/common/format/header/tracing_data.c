/*
 * The layout, from tools/perf/util/trace-event-info.c:
 *
 *	magic, version, u8 byte order, u8 long size, u32 page size
 *	"header_page" and "header_event", each with a text
 *	u32 count, and as many texts: ftrace's own formats
 *	u32 count, and as many systems: a name, u32 count, and as many texts
 *	kallsyms, printk formats and saved command lines
 *
 * A text is its u64 size and its bytes.
 */
#include "format/header/tracing_data.h"

#include <ctype.h>

#include "base/alloc.h"
#include "base/diag.h"

/* A kernel has only two or three thousand tracepoints. */
#define MAX_FORMATS 16384

struct format {
	const char *system; /* The system is NULL for ftrace's own formats. */
	struct span text, id_line;
	u64 new_id; /* The id that replaces the id in the text, or 0. */
};

struct tracing_data {
	struct span head, tail;
	bool swap;
	struct format *formats;
	size_t nr_formats;
};

static void tracing_data_release(struct tracing_data *data)
{
	free(data->formats);
}

/* Returns a format's line "ID: 123", or the whole text if that line is missing. */
static struct span id_line(struct span text)
{
	const u8 *start = memmem(text.data, text.size, "\nID:", 4);
	const u8 *end = start ? memchr(start + 1, '\n', text.data + text.size - start - 1) : NULL;

	return end ? (struct span){ start, end - start } : text;
}

static void take_formats(struct cursor *c, const char *system, struct tracing_data *data)
{
	for (u32 count = cursor_u32(c); count && !c->overrun; count--) {
		struct format format = { system, cursor_array(c, cursor_u64(c), 1) };

		if (c->overrun || data->nr_formats == MAX_FORMATS) {
			cursor_fail(c);
			return;
		}
		format.id_line = id_line(format.text);
		ARRAY_APPEND(data->formats, data->nr_formats, format);
	}
}

static bool parse(const struct buffer *feature, struct tracing_data *data)
{
	struct cursor c = buffer_cursor(feature);
	const u8 *magic = cursor_bytes(&c, strlen(TRACING_DATA_MAGIC)), *sizes;

	cursor_string(&c);
	sizes = cursor_bytes(&c, 2 + sizeof(u32));
	if (!magic || !sizes || memcmp(magic, TRACING_DATA_MAGIC, strlen(TRACING_DATA_MAGIC)) != 0)
		return false;
	c.swap = data->swap = !!sizes[0] != HOST_IS_BIG_ENDIAN;
	for (int i = 0; i < 2; i++) {
		cursor_string(&c);
		cursor_array(&c, cursor_u64(&c), 1);
	}
	data->head = (struct span){ feature->data, feature->size - c.left };

	take_formats(&c, NULL, data);
	for (u32 count = cursor_u32(&c); count && !c.overrun; count--)
		take_formats(&c, cursor_string(&c), data);
	data->tail = (struct span){ c.next, c.left };
	return !c.overrun;
}

static const struct format *find_by_id(const struct tracing_data *data, const struct format *format)
{
	for (size_t i = 0; i < data->nr_formats; i++)
		if (span_equal(data->formats[i].id_line, format->id_line))
			return &data->formats[i];
	return NULL;
}

/* Returns the format's id, which records hold in 16 bits, or 0 if it has none. */
static u16 format_id(const struct format *format)
{
	struct span line = format->id_line;
	u16 id = 0;

	for (size_t i = 0; line.size < format->text.size && i < line.size; i++)
		if (isdigit(line.data[i]))
			id = id * 10 + line.data[i] - '0';
	return id;
}

static u16 highest_id(const struct tracing_data *data)
{
	u16 highest = 0;

	for (size_t i = 0; i < data->nr_formats; i++)
		highest = MAX(highest, format_id(&data->formats[i]));
	return highest;
}

static void put_text(const struct format *format, struct buffer *out)
{
	const struct span text = format->text;
	const struct span old = format->new_id ? format->id_line : (struct span){ text.data, 0 };
	auto_free char *line =
		format->new_id ? xasprintf("\nID: %" PRIu64, format->new_id) : xstrdup("");
	const size_t before = old.data - text.data;

	buffer_put_u64(out, text.size - old.size + strlen(line));
	buffer_put(out, text.data, before);
	buffer_put(out, line, strlen(line));
	buffer_put(out, old.data + old.size, text.size - before - old.size);
}

/* Puts each format under its own copy of its system, since readers let a system repeat. */
static void put_formats(const struct tracing_data *data, bool in_systems, struct buffer *out)
{
	u32 count = 0;

	for (size_t i = 0; i < data->nr_formats; i++)
		count += !!data->formats[i].system == in_systems;
	buffer_put_u32(out, count);
	for (const struct format *format = data->formats; count; format++) {
		if (!!format->system != in_systems)
			continue;
		if (format->system) {
			buffer_put_text(out, format->system, strlen(format->system), 1);
			buffer_put_u32(out, 1);
		}
		put_text(format, out);
		count--;
	}
}

/* Returns the size of the padding that a pipe added. Readers refuse excess padding. */
static size_t padding_size(const struct tracing_data *data)
{
	struct cursor c = cursor_over(data->tail.data, data->tail.size, data->swap);

	cursor_array(&c, cursor_u32(&c), 1);
	cursor_array(&c, cursor_u32(&c), 1);
	if (c.left >= sizeof(u64))
		cursor_array(&c, cursor_u64(&c), 1);
	return c.left;
}

struct error *tracing_data_merge(struct buffer *ours, const struct buffer *theirs,
				 struct relabeling *renumbered)
{
	on_scope_exit(tracing_data_release) struct tracing_data all = { 0 }, more = { 0 };
	struct buffer merged = { 0 };
	u16 last_id;

	if (span_equal(buffer_span(ours), buffer_span(theirs)))
		return NULL;
	if (!parse(ours, &all) || !parse(theirs, &more))
		return error_new(ERROR_INPUT,
				 "their tracing data is malformed, or past the limit of %d formats",
				 MAX_FORMATS);
	last_id = MAX(highest_id(&all), highest_id(&more));
	for (size_t i = 0; i < more.nr_formats; i++) {
		struct format format = more.formats[i];
		const struct format *known = find_by_id(&all, &format);

		if (known && span_equal(known->text, format.text))
			continue;
		if (known && (!renumbered || last_id == UINT16_MAX))
			return error_new(ERROR_INPUT,
					 "their kernels give one tracepoint id two formats");
		if (known) {
			format.new_id = ++last_id;
			relabeling_add(renumbered, format_id(&format), format.new_id);
		}
		ARRAY_APPEND(all.formats, all.nr_formats, format);
	}

	merged.swap = all.swap;
	buffer_put(&merged, all.head.data, all.head.size);
	put_formats(&all, false, &merged);
	put_formats(&all, true, &merged);
	buffer_put(&merged, all.tail.data, all.tail.size);
	merged.size -= padding_size(&all);
	merged.swap = ours->swap;
	buffer_release(ours);
	*ours = merged;
	return NULL;
}

void tracing_data_visit(const struct buffer *feature, format_visitor *visit, void *context)
{
	on_scope_exit(tracing_data_release) struct tracing_data data = { 0 };

	if (!parse(feature, &data) && data.nr_formats == MAX_FORMATS)
		diag_unresolved("the tracing data", "formats past the limit of %d are not read",
				MAX_FORMATS);
	for (size_t i = 0; i < data.nr_formats; i++)
		if (data.formats[i].text.size)
			visit(context, data.formats[i].system, data.formats[i].text);
}
