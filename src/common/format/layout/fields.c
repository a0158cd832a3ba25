#include "format/layout/fields.h"

/* perf pads the strings in features to a multiple of this size. */
#define STRING_ALIGNMENT 64

const struct field_value *fields_get(const struct fields *fields, const char *name)
{
	static const struct field_value absent;

	for (const struct field_value *v = fields->values; v < fields->values + fields->nr_values;
	     v++)
		if (v->field->name[0] == name[0] && !strcmp(v->field->name, name))
			return v;
	return &absent;
}

static void enter(struct fields *entry, const struct fields *parent, const struct field *layout,
		  struct span bytes)
{
	entry->layout = layout;
	entry->header = parent->header;
	entry->rec = parent->rec;
	entry->parent = parent;
	entry->index = UINT64_MAX;
	entry->variant = parent->variant;
	entry->rest = cursor_over(bytes.data, bytes.size, parent->rest.swap);
	entry->nr_values = 0;
}

void fields_enter(struct fields *entry, const struct fields *parent, const char *name)
{
	const struct field_value *value = fields_get(parent, name);

	enter(entry, parent, value->field ? value->field->members : NULL, value->bytes);
}

static bool has_length(const struct field *field)
{
	return field->measure || field->counted_by || field->size;
}

static u64 length_of(const struct fields *fields, const struct field *field)
{
	if (field->measure)
		return field->measure(fields);
	if (field->counted_by)
		return fields_number(fields, field->counted_by);
	return field->size ? field->size : fields->rest.left;
}

/* NOLINTBEGIN(misc-no-recursion): the tables limit the depth, whatever the input is. */

/* Steps over an array of `value->number` entries, or counts them if the array has no length. */
static void take_array(struct fields *fields, struct field_value *value)
{
	const struct field *field = value->field;
	struct fields entry;
	u64 count = 0;

	enter(&entry, fields, field->members,
	      (struct span){ fields->rest.next, fields->rest.left });
	for (; has_length(field) ? count < value->number : entry.rest.left >= field->min_entry_size;
	     count++) {
		if (!fields_next(&entry)) {
			cursor_fail(&fields->rest);
			return;
		}
	}
	value->number = count;
	value->bytes = cursor_array(&fields->rest, fields->rest.left - entry.rest.left, 1);
}

static bool is_text(const struct field *field)
{
	return field->type == TYPE_CHARS || field->type == TYPE_STRING ||
	       field->type == TYPE_SIZED_STRING;
}

static void take_value(struct fields *fields, struct field_value *value)
{
	const struct field *field = value->field;
	struct cursor *c = &fields->rest;

	value->number = field->type == TYPE_SIZED_STRING ? cursor_u32(c) : length_of(fields, field);
	if (field->type == TYPE_ARRAY) {
		take_array(fields, value);
		return;
	}
	value->bytes = cursor_array(c, value->number, 1);
	if (field->type == TYPE_NUMBER && !c->overrun)
		value->number = load_sized(value->bytes.data, field->size, c->swap);
	if (field->kind == KIND_VARIANT)
		fields->variant = value->number;
	if (is_text(field) && value->bytes.size)
		value->bytes.size = strnlen((const char *)value->bytes.data, value->bytes.size);
	if (field->type == TYPE_STRING && value->bytes.size == value->number)
		cursor_fail(c);
}

static bool take_values(struct fields *fields)
{
	bool may_end = false;

	fields->nr_values = 0;
	for (const struct field *field = fields->layout; field->type != TYPE_END; field++) {
		struct field_value *value = &fields->values[fields->nr_values];
		const u8 *start = fields->rest.next;
		const size_t left = fields->rest.left;

		may_end |= field->may_end;
		if (field->is_present && !field->is_present(fields, field))
			continue;
		value->field = field;
		take_value(fields, value);
		if (fields->rest.overrun) {
			fields->rest = cursor_over(start, left, fields->rest.swap);
			return may_end;
		}
		value->stored = (struct span){ start, left - fields->rest.left };
		fields->nr_values++;
	}
	return true;
}

bool fields_next(struct fields *entry)
{
	entry->index++;
	return entry->rest.left && take_values(entry);
}

bool fields_parse(struct fields *fields, const struct field *layout, struct cursor bytes,
		  const struct header *header, const struct record *rec)
{
	fields->layout = layout;
	fields->header = header;
	fields->rec = rec;
	fields->parent = NULL;
	fields->index = fields->variant = 0;
	fields->rest = bytes;
	return take_values(fields);
}

static void store_sized(u8 *bytes, size_t size, u64 number, bool swap)
{
	u8 word[sizeof(u64)];

	store_u64(word, number, swap);
	memcpy(bytes, swap == HOST_IS_BIG_ENDIAN ? word : word + sizeof(word) - size, size);
}

static bool is_resizable(const struct field *field)
{
	return !field->keeps_size && (field->counted_by || !has_length(field));
}

/* Writes a field that has no members. */
static void put_plain(const struct fields *fields, struct field_value value,
		      const struct field_editor *editor, struct buffer *out)
{
	const struct field *field = value.field;
	const enum field_edit edit = field->kind == KIND_COUNT ?
					     EDIT_KEEP :
					     editor->edit(editor->context, fields, &value);
	size_t slot = value.stored.size, size;

	if (edit == EDIT_KEEP) {
		buffer_put(out, value.stored.data, slot);
		return;
	}
	if (edit == EDIT_DROP)
		value.number = value.bytes.size = 0;
	if (field->type == TYPE_NUMBER) {
		store_sized(buffer_extend(out, slot), slot, value.number, out->swap);
		return;
	}
	if (is_resizable(field))
		slot = value.bytes.size + is_text(field);
	if (field->type == TYPE_SIZED_STRING) {
		slot = align_up(slot, STRING_ALIGNMENT);
		buffer_put_u32(out, slot);
	}
	size = MIN(value.bytes.size, slot);
	buffer_put(out, value.bytes.data, size);
	buffer_put_zeros(out, slot - size);
}

static bool put_values(const struct fields *fields, const struct field_editor *editor,
		       struct buffer *out);

/* Writes one field, and replaces `*length` with its new length. */
static bool put_value(const struct fields *fields, const struct field_value *value,
		      const struct field_editor *editor, struct buffer *out, u64 *length)
{
	const struct field *field = value->field;
	const size_t start = out->size;
	struct fields entry;
	bool ok = true;

	enter(&entry, fields, field->members, value->bytes);
	if (field->type == TYPE_ARRAY) {
		for (*length = 0; ok && fields_next(&entry);) {
			struct field_value whole = *value;

			if (editor->edit(editor->context, &entry, &whole) == EDIT_DROP)
				continue;
			ok = put_values(&entry, editor, out);
			++*length;
		}
		return ok && (is_resizable(field) || *length == value->number);
	}
	if (field->type == TYPE_STRUCT) {
		/* The editor sees whatever does not parse as unknown bytes. */
		fields_next(&entry);
		ok = fields_put(&entry, editor, out);
		if (!is_resizable(field) && out->size - start < value->number)
			buffer_put_zeros(out, value->number - (out->size - start));
		ok &= is_resizable(field) || out->size - start == value->number;
	} else {
		put_plain(fields, *value, editor, out);
	}
	*length = out->size - start;
	return ok;
}

static bool put_values(const struct fields *fields, const struct field_editor *editor,
		       struct buffer *out)
{
	size_t starts[MAX_FIELDS] = { 0 };
	u64 updated = 0; /* This mask has a bit for each count that has been written. */

	for (size_t i = 0; i < fields->nr_values; i++) {
		const struct field_value *value = &fields->values[i], *count;
		size_t at;
		u64 length;

		starts[i] = out->size;
		if (!put_value(fields, value, editor, out, &length))
			return false;
		count = value->field->counted_by ? fields_get(fields, value->field->counted_by) :
						   NULL;
		if (!count || !count->field)
			continue;
		/* A count may include more than its field, and two arrays may share a count. */
		at = count - fields->values;
		length += count->number - value->number;
		if (!(updated & BIT(at)))
			store_sized(out->data + starts[at], count->stored.size, length, out->swap);
		if (load_sized(out->data + starts[at], count->stored.size, out->swap) != length)
			return false;
		updated |= BIT(at);
	}
	return true;
}

bool fields_put(const struct fields *fields, const struct field_editor *editor, struct buffer *out)
{
	static const struct field tail = { "tail", TYPE_BYTES, KIND_UNKNOWN };
	const struct span rest = { fields->rest.next, fields->rest.left };

	if (!put_values(fields, editor, out))
		return false;
	if (rest.size)
		put_plain(fields, (struct field_value){ &tail, rest, rest, rest.size }, editor,
			  out);
	return true;
}

/* NOLINTEND(misc-no-recursion) */
