#include "format/event.h"

#include "base/alloc.h"
#include "format/record.h"

u32 attr_declared_size(const u8 *attr, bool swap)
{
	u32 size = load_u32(attr + ATTR_SIZE, swap);

	return size ? size : MIN_ATTR_SIZE;
}

static struct cursor attr_at(const struct buffer *attr, size_t field)
{
	struct cursor c =
		cursor_over(attr->data, attr_declared_size(attr->data, attr->swap), attr->swap);

	cursor_bytes(&c, field);
	return c;
}

u64 attr_get(const struct buffer *attr, size_t field)
{
	struct cursor c = attr_at(attr, field);

	return cursor_u64(&c);
}

/* The flags are C bit-fields, which big-endian machines fill from the top of each byte. */
static u8 flag_mask(const struct buffer *attr, unsigned int flag)
{
	return HOST_IS_BIG_ENDIAN != attr->swap ? 0x80 >> flag % 8 : 1 << flag % 8;
}

bool attr_flag(const struct buffer *attr, unsigned int flag)
{
	return attr->data[ATTR_FLAGS + flag / 8] & flag_mask(attr, flag);
}

void attr_set_flag(struct buffer *attr, unsigned int flag, bool value)
{
	if (attr_flag(attr, flag) != value)
		attr->data[ATTR_FLAGS + flag / 8] ^= flag_mask(attr, flag);
}

/* Gives the next 8 bytes to `field` and returns their end, or 0 if the field is not sampled. */
static u8 place(struct field_offsets *offsets, u64 sample_type, enum sample_type field)
{
	if (!(sample_type & field))
		return 0;
	offsets->size += sizeof(u64);
	return offsets->size;
}

static struct field_offsets sample_offsets(u64 type)
{
	/* place() returns a field's end, which is its start once the 8-byte header is added. */
	struct field_offsets at = { 0 };

	at.identifier = place(&at, type, SAMPLE_IDENTIFIER);
	at.ip = place(&at, type, SAMPLE_IP);
	at.tid = place(&at, type, SAMPLE_TID);
	at.time = place(&at, type, SAMPLE_TIME);
	at.addr = place(&at, type, SAMPLE_ADDR);
	at.id = place(&at, type, SAMPLE_ID);
	at.stream_id = place(&at, type, SAMPLE_STREAM_ID);
	at.cpu = place(&at, type, SAMPLE_CPU);
	at.period = place(&at, type, SAMPLE_PERIOD);
	at.size += RECORD_HEADER_SIZE;
	return at;
}

static struct field_offsets trailer_offsets(u64 type)
{
	struct field_offsets at = { 0 };

	at.identifier = place(&at, type, SAMPLE_IDENTIFIER);
	at.cpu = place(&at, type, SAMPLE_CPU);
	at.stream_id = place(&at, type, SAMPLE_STREAM_ID);
	at.id = place(&at, type, SAMPLE_ID);
	at.time = place(&at, type, SAMPLE_TIME);
	at.tid = place(&at, type, SAMPLE_TID);
	return at;
}

static void work_out_layout(struct event *event)
{
	const struct buffer *attr = &event->attr;
	struct cursor clockid = attr_at(attr, ATTR_CLOCKID);

	event->sample_type = attr_get(attr, ATTR_SAMPLE_TYPE);
	event->read_format = attr_get(attr, ATTR_READ_FORMAT);
	event->branch_sample_type = attr_get(attr, ATTR_BRANCH_SAMPLE_TYPE);
	event->nr_user_regs = __builtin_popcountll(attr_get(attr, ATTR_REGS_USER));
	event->nr_intr_regs = __builtin_popcountll(attr_get(attr, ATTR_REGS_INTR));
	event->clock = attr_flag(attr, ATTR_USE_CLOCKID) ? (clockid_t)cursor_u32(&clockid) :
							   CLOCK_PERF_DEFAULT;
	event->sample = sample_offsets(event->sample_type);
	event->trailer =
		trailer_offsets(attr_flag(attr, ATTR_SAMPLE_ID_ALL) ? event->sample_type : 0);
}

struct error *event_new(struct span attr, struct cursor ids, struct event **result)
{
	struct event *event;
	u32 declared;

	if (attr.size < MIN_ATTR_SIZE || attr.size > MAX_ATTR_SIZE)
		return error_new(ERROR_INPUT, "an attr of %zu bytes; the limits are %d and %d",
				 attr.size, MIN_ATTR_SIZE, MAX_ATTR_SIZE);
	declared = attr_declared_size(attr.data, ids.swap);
	if (declared < MIN_ATTR_SIZE || declared > attr.size)
		return error_new(ERROR_INPUT, "an attr of %zu bytes claims to have %" PRIu32,
				 attr.size, declared);

	event = xzalloc(sizeof(*event));
	event->attr.swap = ids.swap;
	buffer_put(&event->attr, attr.data, attr.size);
	event->nr_ids = ids.left / sizeof(u64);
	event->ids = xresize(NULL, event->nr_ids, sizeof(u64));
	for (size_t i = 0; i < event->nr_ids; i++)
		event->ids[i] = cursor_u64(&ids);
	work_out_layout(event);
	*result = event;
	return NULL;
}

void event_free(struct event *event)
{
	buffer_release(&event->attr);
	free(event->ids);
	free(event->name);
	free(event->default_name);
	free(event);
}

bool event_is_tracepoint(const struct event *event)
{
	return load_u32(event->attr.data + ATTR_TYPE, event->attr.swap) == EVENT_TYPE_TRACEPOINT;
}

void event_put_attr(const struct event *event, size_t size, struct buffer *out)
{
	size_t start = out->size, kept = MIN(size, event->attr.size);

	buffer_put(out, event->attr.data, kept);
	buffer_put_zeros(out, size - kept);
	if (size != event->attr.size)
		store_u32(out->data + start + ATTR_SIZE, size, out->swap);
}

void event_put_ids(const struct event *event, struct buffer *out)
{
	for (size_t i = 0; i < event->nr_ids; i++)
		buffer_put_u64(out, event->ids[i]);
}
