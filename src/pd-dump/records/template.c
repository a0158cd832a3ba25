#include "template.h"

#define MAX_NAME_SIZE 32

static void emit_value(struct emitter *e, const char *label, const char *key,
		       const struct field_value *value, char style)
{
	if (!emit_name(e, label, key))
		return;
	if (value->field->type == TYPE_BYTES)
		emit_put_bytes(e, value->bytes);
	else if (value->field->type != TYPE_NUMBER)
		emit_put_string(e, (const char *)value->bytes.data, value->bytes.size);
	else if (style == 'd' || style == 'l')
		emit_put_signed(e, style == 'd' ? (s32)value->number : (s64)value->number);
	else if (style == 'x' || style == '#')
		emit_put_hex(e, value->number, style == 'x');
	else
		emit_put_unsigned(e, value->number);
}

void emit_fields(struct emitter *e, const struct fields *fields, const char *template)
{
	for (const char *brace, *at; (brace = strchr(template, '{'));
	     template = strchr(at, '}') + 1) {
		const bool in_text = brace[1] != '+', in_json = brace[1] != '-';
		const struct field_value *value;
		char name[MAX_NAME_SIZE], *end = name;

		for (at = brace + (in_text && in_json ? 1 : 2); *at != ':' && *at != '}';)
			*end++ = *at++;
		*end = '\0';
		value = fields_get(fields, name);
		if (!value->field)
			continue;
		if (!e->is_json)
			buffer_put(e->out, template, brace - template);
		emit_value(e, in_text ? "" : NULL, in_json ? name : NULL, value, at[*at == ':']);
	}
	emit_text(e, template);
}

void emit_begin_list(struct emitter *e, struct fields *entry, const struct fields *fields,
		     const char *name)
{
	emit_open(e, name, "[");
	fields_enter(entry, fields, name);
}

bool emit_next_entry(struct emitter *e, struct fields *entry)
{
	const bool has_next = fields_next(entry), are_objects = entry->layout->name[0];

	if (are_objects && entry->index)
		emit_close(e, "}");
	if (!has_next)
		emit_close(e, "]");
	else if (are_objects)
		emit_open(e, ELEMENT, "{");
	return has_next;
}

void emit_list(struct emitter *e, const struct fields *fields, struct list_template list)
{
	struct fields entry;

	for (emit_begin_list(e, &entry, fields, list.name); emit_next_entry(e, &entry);) {
		emit_text(e, entry.index ? list.between : list.before_first);
		emit_fields(e, &entry, list.entry);
	}
}
