#include "stream/framer.h"

#include <ctype.h>

#include "base/alloc.h"
#include "base/stop.h"

/* Large enough to hide the system calls, small enough to stay in the CPU's cache. */
#define BATCH_SIZE (256 * KIB)

void framer_init(struct framer *f, struct input *input, bool swap, u64 end)
{
	*f = (struct framer){
		.input = input,
		.end = end,
		.raw = { .bytes.swap = swap, .offset = input->position },
		.inflated.bytes.swap = swap,
		.active = &f->raw,
	};
}

void framer_release(struct framer *f)
{
	buffer_release(&f->raw.bytes);
	buffer_release(&f->inflated.bytes);
	ZSTD_freeDStream(f->zstd);
	error_free(f->error);
	*f = (struct framer){ 0 };
}

static size_t unread(const struct window *w)
{
	return w->bytes.size - w->next;
}

/* No offset of the input corresponds to an inflated byte, so it is that of its record. */
static u64 next_offset(const struct framer *f, const struct window *w)
{
	return w->offset + (w == &f->raw ? w->next : 0);
}

static bool is_text(const u8 *bytes, size_t size)
{
	for (size_t i = 0; i < size; i++)
		if (!isprint(bytes[i]) && !isspace(bytes[i]))
			return false;
	return true;
}

/* Views the next record in `w`. Leaves rec->data NULL if it is not all there. */
static struct error *peek(const struct window *w, struct record *rec)
{
	const u8 *start;
	u64 payload;

	rec->data = NULL;
	if (unread(w) < RECORD_HEADER_SIZE)
		return NULL;
	start = w->bytes.data + w->next;
	if (is_text(start, sizeof(rec->type)))
		return error_new(ERROR_INPUT,
				 "text where a record should start; keep stderr out of the stream");
	*rec = record_at(start, w->bytes.swap);
	if (rec->size < RECORD_HEADER_SIZE)
		return error_new(ERROR_INPUT, "a record of %zu bytes is shorter than its header",
				 rec->size);

	payload = rec->size <= unread(w) ? record_payload_size(rec) : 0;
	if (payload > MAX_PAYLOAD_SIZE)
		return error_new(ERROR_INPUT, "%s: a payload past the limit of %" PRIu64 " GiB",
				 record_type_name(rec->type), MAX_PAYLOAD_SIZE >> 30);
	if (rec->size + payload > unread(w))
		rec->data = NULL;
	else
		rec->size += payload;
	return NULL;
}

static bool is_compressed(const struct record *rec)
{
	return rec->type == RECORD_COMPRESSED || rec->type == RECORD_COMPRESSED2;
}

/* All compressed records form one zstd stream, and the records inside may span them. */
static void begin_inflating(struct framer *f, const struct record *rec)
{
	struct cursor c = record_body(rec);
	u64 stated_size = rec->type == RECORD_COMPRESSED2 ? cursor_u64(&c) : c.left;

	if (!f->zstd) {
		f->zstd = allocated(ZSTD_createDStream());
		buffer_reserve(&f->inflated.bytes, BATCH_SIZE);
	}
	/* Some perfs overstate the size. */
	f->compressed = (ZSTD_inBuffer){ .src = c.next, .size = MIN(stated_size, c.left) };
	f->zstd_has_more = true;
	f->inflated.offset = rec->offset;
	f->active = &f->inflated;
}

static struct error *inflate(struct framer *f)
{
	struct buffer *bytes = &f->inflated.bytes;
	ZSTD_outBuffer out = { .dst = bytes->data, .size = bytes->capacity, .pos = bytes->size };
	size_t result = ZSTD_decompressStream(f->zstd, &out, &f->compressed);

	if (ZSTD_isError(result))
		return error_new(ERROR_INPUT, "COMPRESSED: zstd: %s", ZSTD_getErrorName(result));
	bytes->size = out.pos;
	f->zstd_has_more = f->compressed.pos < f->compressed.size || out.pos == out.size;
	return NULL;
}

bool framer_next_slowly(struct framer *f, struct record *rec)
{
	while (!f->error) {
		struct window *w = f->active;
		struct error *err = peek(w, rec);

		if (!err && rec->data) {
			framer_consume(f, rec);
			if (!is_compressed(rec))
				return true;
			if (w == &f->raw)
				begin_inflating(f, rec);
			else
				err = record_error(rec, "one compressed record inside another");
		} else if (!err) {
			if (w == &f->raw || w->bytes.size == w->bytes.capacity)
				return false;
			if (f->zstd_has_more)
				err = inflate(f);
			else
				f->active = &f->raw;
		}
		f->error = error_at(err, NULL, next_offset(f, w));
	}
	return false;
}

bool framer_is_ready(const struct framer *f, int timeout_ms)
{
	return f->error || f->active != &f->raw || input_is_ready(f->input, timeout_ms);
}

static void drop_consumed(struct window *w)
{
	buffer_consume(&w->bytes, w->next);
	buffer_reserve(&w->bytes, BATCH_SIZE);
	w->next = 0;
}

static struct error *check_end(const struct framer *f)
{
	const struct window *w = unread(&f->raw) ? &f->raw : &f->inflated;
	u64 position = f->input->position;
	struct error *err;

	if (unread(w)) {
		err = error_new(ERROR_INPUT, "%s ends %zu bytes into a record",
				position == f->end ? "the data section" :
						     "the input is cut short: it",
				unread(w));
		return error_at(err, NULL, next_offset(f, w));
	}
	if (f->end == UNTIL_END_OF_INPUT || position == f->end)
		return NULL;
	err = error_new(ERROR_INPUT,
			"the input is cut short: %" PRIu64 " bytes of data are missing",
			f->end - position);
	return error_at(err, NULL, position);
}

struct error *framer_fill(struct framer *f)
{
	struct buffer *raw = &f->raw.bytes;
	struct error *err;
	size_t count;

	if (f->error)
		return error_take(&f->error);
	if (f->zstd)
		drop_consumed(&f->inflated);
	if (f->active == &f->inflated)
		return stop_check();

	f->raw.offset += f->raw.next;
	drop_consumed(&f->raw);
	err = input_read(f->input, raw->data + raw->size,
			 MIN(BATCH_SIZE, f->end - f->input->position), &count);
	if (err)
		return err;
	raw->size += count;
	f->at_end = !count;
	return f->at_end ? check_end(f) : NULL;
}
