#include "format/layout/tables.h"

const struct field *record_layout(u32 type)
{
	if (type < FIRST_USER_RECORD_TYPE)
		return kernel_layouts[type];
	return type < NR_RECORD_TYPES ? perf_layouts[type] : NULL;
}

/* NOLINTNEXTLINE(misc-no-recursion): the tables limit the depth. */
static u64 kinds_in(const struct field *layout)
{
	u64 kinds = BIT(KIND_UNKNOWN);

	for (; layout && layout->type != TYPE_END; layout++)
		kinds |= BIT(layout->kind) | kinds_in(layout->members);
	return kinds;
}

bool record_type_has_kind(u32 type, enum field_kind kind)
{
	static _Thread_local u64 cache[NR_RECORD_TYPES];

	if (type >= NR_RECORD_TYPES)
		return kind == KIND_UNKNOWN;
	if (!cache[type])
		cache[type] = kinds_in(record_layout(type));
	return cache[type] & BIT(kind);
}

static size_t sample_id_size(const struct record *rec)
{
	return rec->event && rec->type != RECORD_SAMPLE ? rec->event->trailer.size : 0;
}

bool record_parse(struct fields *fields, const struct header *header, const struct record *rec)
{
	const struct field *layout = record_layout(rec->type);
	struct cursor body = record_body(rec);

	body.left -= sample_id_size(rec);
	return layout && fields_parse(fields, layout, body, header, rec);
}

static const struct field *const aux_payload = FIELDS(BYTES("payload", MEMORY, .keeps_size = true));
static const struct field *const tracing_payload =
	FIELDS(BYTES("payload", TRACING_DATA, .keeps_size = true));

bool record_rewrite(const struct header *header, const struct record *rec,
		    const struct field_editor *editor, struct buffer *out)
{
	const size_t start = record_begin(out, rec->type, rec->misc), id_size = sample_id_size(rec);
	const u8 *end = rec->data + rec->own_size;
	struct fields fields;

	if (!record_parse(&fields, header, rec) || !fields_put(&fields, editor, out)) {
		out->size = start;
		return false;
	}
	if (out->size - start + id_size != rec->own_size)
		buffer_put_zeros(out, (start - out->size) % sizeof(u64));
	if (id_size) {
		fields_parse(&fields, sample_id_layout,
			     cursor_over(end - id_size, id_size, rec->swap), header, rec);
		fields_put(&fields, editor, out);
	}
	if (!record_end(out, start))
		return false;
	if (rec->size == rec->own_size)
		return true;
	fields_parse(&fields, rec->type == RECORD_AUXTRACE ? aux_payload : tracing_payload,
		     cursor_over(end, rec->size - rec->own_size, rec->swap), header, rec);
	return fields_put(&fields, editor, out);
}
