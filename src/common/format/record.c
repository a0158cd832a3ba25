#include "format/record.h"

#include "base/alloc.h"

#define RECORD_NAME(name, number) [number] = #name,
static const char *const type_names[] = { RECORD_TYPES(RECORD_NAME) };

const char *record_type_name(u32 type)
{
	return type < ARRAY_SIZE(type_names) ? type_names[type] : NULL;
}

u64 record_payload_size(const struct record *rec)
{
	struct cursor body = record_body(rec);
	u64 size;

	switch (rec->type) {
	case RECORD_AUXTRACE:
		return cursor_u64(&body);
	case RECORD_TRACING_DATA:
		size = cursor_u32(&body);
		/* simpleperf keeps the payload inside the record. */
		return body.left > sizeof(u32) ? 0 : size;
	default:
		return 0;
	}
}

struct error *record_error(const struct record *rec, const char *format, ...)
{
	const char *name = record_type_name(rec->type);
	auto_free char *cause = NULL;
	struct error *err;
	va_list args;

	va_start(args, format);
	cause = xvasprintf(format, args);
	va_end(args);
	if (name)
		err = error_new(ERROR_INPUT, "%s: %s", name, cause);
	else
		err = error_new(ERROR_INPUT, "type %" PRIu32 ": %s", rec->type, cause);
	return error_at(err, NULL, rec->offset);
}

size_t record_begin(struct buffer *out, u32 type, u16 misc)
{
	size_t start = out->size;

	buffer_put_u32(out, type);
	buffer_put_u16(out, misc);
	buffer_put_u16(out, 0);
	return start;
}

bool record_end(struct buffer *out, size_t start)
{
	size_t size = out->size - start;

	if (size > MAX_RECORD_SIZE) {
		out->size = start;
		return false;
	}
	store_u16(out->data + start + 6, size, out->swap);
	return true;
}
