#include "tracepoints.h"

#include <ctype.h>
#include <event-parse.h>

#include "base/alloc.h"
#include "format/header/tracing_data.h"

void tracepoints_release(struct tracepoints *tracepoints)
{
	tep_free(tracepoints->formats);
	tracepoints->formats = NULL;
}

/* Parses a format without its "print fmt", a C expression that the fields do not need. */
static void parse_format(void *formats, const char *system, struct span text)
{
	static const char print_format[] = "print fmt:";
	const u8 *end = memmem(text.data, text.size, print_format, strlen(print_format));
	auto_free char *fields =
		xasprintf("%.*s%s \"\"\n", (int)(end ? (size_t)(end - text.data) : text.size),
			  text.data, print_format);

	tep_parse_event(formats, fields, strlen(fields), system ? system : "ftrace");
}

static struct tep_event *find_format(struct tracepoints *tracepoints, const struct header *header,
				     const struct event *event)
{
	const struct buffer *feature = header->features[FEATURE_TRACING_DATA];

	if (!feature || !event_is_tracepoint(event))
		return NULL;
	if (!tracepoints->formats || tracepoints->parsed_size != feature->size) {
		tracepoints_release(tracepoints);
		tracepoints->formats = allocated(tep_alloc());
		tracepoints->parsed_size = feature->size;
		tracing_data_visit(feature, parse_format, tracepoints->formats);
	}
	return tep_find_event(tracepoints->formats, (int)attr_get(&event->attr, ATTR_CONFIG));
}

static struct span slice(struct span raw, u64 offset, u64 size)
{
	struct cursor c = cursor_over(raw.data, raw.size, false);

	cursor_bytes(&c, offset);
	return cursor_array(&c, size, 1);
}

/* A dynamic field holds a u16 offset and a u16 size. A field of size 0 runs to the end. */
static struct span field_bytes(const struct tep_format_field *field, struct span raw, bool swap)
{
	const u64 offset = (u32)field->offset;
	struct span bytes = slice(raw, offset, field->size ? (u32)field->size : raw.size - offset);
	u32 place;

	if (!(field->flags & TEP_FIELD_IS_DYNAMIC) || bytes.size != sizeof(place))
		return bytes;
	place = load_u32(bytes.data, swap);
	return slice(raw,
		     (u16)place +
			     (field->flags & TEP_FIELD_IS_RELATIVE ? offset + sizeof(place) : 0),
		     place >> 16);
}

static bool is_integer_size(size_t size)
{
	return size == 1 || size == 2 || size == 4 || size == 8;
}

static void put_integer(struct emitter *e, const struct tep_format_field *field, const u8 *bytes,
			size_t size, bool swap)
{
	const unsigned int unused = 64 - 8 * size;
	const u64 value = load_sized(bytes, size, swap);

	if (field->flags & TEP_FIELD_IS_POINTER)
		emit_put_hex(e, value, false);
	else if (field->flags & TEP_FIELD_IS_SIGNED)
		emit_put_signed(e, (s64)(value << unused) >> unused);
	else
		emit_put_unsigned(e, value);
}

static void put_value(struct emitter *e, const struct tep_format_field *field, struct span bytes,
		      bool swap)
{
	const bool is_array = field->flags & (TEP_FIELD_IS_ARRAY | TEP_FIELD_IS_DYNAMIC);
	const size_t element = field->elementsize;

	/* libtraceevent's string flag is not used, because it is also set for arrays of u8. */
	if ((is_array || !field->size) && strstr(field->type, "char") &&
	    !strstr(field->type, "unsigned") && !(field->flags & TEP_FIELD_IS_POINTER)) {
		emit_put_string(e, (const char *)bytes.data, bytes.size);
	} else if (!is_array && is_integer_size(bytes.size)) {
		put_integer(e, field, bytes.data, bytes.size, swap);
	} else if (is_array && element > 1 && is_integer_size(element)) {
		text_put(e->out, "[");
		for (size_t at = 0; at + element <= bytes.size; at += element) {
			text_put(e->out, at ? "," : "");
			put_integer(e, field, bytes.data + at, element, swap);
		}
		text_put(e->out, "]");
	} else {
		emit_put_bytes(e, bytes);
	}
}

static void describe_fields(struct emitter *e, const struct tep_format_field *field,
			    struct span raw, bool swap)
{
	for (; field; field = field->next) {
		if (!field->name || !field->type)
			continue;
		emit_string(e, " ", ELEMENT, field->name);
		text_put(e->out, e->is_json ? ":" : "=");
		put_value(e, field, field_bytes(field, raw, swap), swap);
	}
}

void tracepoint_describe(struct tracepoints *tracepoints, const struct header *header,
			 const struct event *event, struct span raw, struct emitter *e)
{
	const struct tep_event *format = find_format(tracepoints, header, event);

	if (!format)
		return;
	emit_text(e, "\n... fields:");
	emit_open(e, "fields", "{");
	describe_fields(e, format->format.common_fields, raw, event->attr.swap);
	describe_fields(e, format->format.fields, raw, event->attr.swap);
	emit_close(e, "}");
}
