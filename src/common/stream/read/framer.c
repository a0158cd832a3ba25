#include "stream/read/framer.h"

#include "base/diag.h"
#include "base/os/stop.h"
#include "stream/codec/codec.h"

/* A batch is large enough to need few system calls, and small enough for the CPU's cache. */
#define BATCH_SIZE (256 * KIB)

void framer_init(struct framer *f, struct input *input, const struct header *header, u64 end,
		 enum on_damage on_damage)
{
	*f = (struct framer){
		.input = input,
		.end = end,
		.raw = { .bytes.swap = header->swap, .offset = input->position },
		.inflated.bytes.swap = header->swap,
		.active = &f->raw,
		.plain_types = on_damage == DAMAGE_FAILS ? FIRST_USER_RECORD_TYPE : 0,
		.on_damage = on_damage,
		.salvage = { header },
	};
}

void framer_release(struct framer *f)
{
	buffer_release(&f->raw.bytes);
	buffer_release(&f->inflated.bytes);
	if (f->zstd)
		zstd_codec.decoder_free(f->zstd);
	error_clear(&f->error);
	*f = (struct framer){ 0 };
}

static size_t unread(const struct read_window *w)
{
	return w->bytes.size - w->next;
}

static void report_skipped(struct framer *f)
{
	if (f->skipped && f->on_damage == DAMAGE_IS_SKIPPED)
		diag_unresolved(f->input->name,
				"offset 0x%" PRIx64 ": skipped %" PRIu64
				" bytes that hold no whole record",
				f->skipped_from, f->skipped);
	f->skipped = 0;
}

static void note_skipped(struct framer *f, u64 offset, u64 size)
{
	if (size && offset != f->skipped_from + f->skipped) {
		report_skipped(f);
		f->skipped_from = offset;
	}
	f->skipped += size;
}

/* Skips damaged bytes, and returns true if a record follows them. */
static bool skip_damage(struct framer *f, struct read_window *w)
{
	struct span rest = { w->bytes.data + w->next, unread(w) };
	bool found;
	size_t size = salvage_skip(&f->salvage, rest, f->input_ended && w == &f->raw, &found);

	note_skipped(f, framer_offset(f, w), size);
	w->next += size;
	return found;
}

static bool skips_payload(const struct framer *f, const struct record *rec)
{
	return f->large_payloads != PAYLOADS_ARE_HELD && rec->type == RECORD_AUXTRACE &&
	       record_payload_size(rec) > MAX_HELD_PAYLOAD_SIZE;
}

/* Points `rec` at the next record in `w`. Leaves rec->data NULL if the record is incomplete. */
must_check static struct error *peek(struct framer *f, struct read_window *w, struct record *rec)
{
	u64 payload;

	rec->data = NULL;
	if (!unread(w) || (f->on_damage != DAMAGE_FAILS && !skip_damage(f, w)) ||
	    unread(w) < RECORD_HEADER_SIZE)
		return NULL;
	*rec = record_at(w->bytes.data + w->next, w->bytes.swap);
	if (f->on_damage == DAMAGE_FAILS && starts_with_text(rec->data, rec->swap))
		return error_new(ERROR_INPUT,
				 "there is text where a record should start, "
				 "as when another program writes to the same pipe or file");
	if (rec->size < RECORD_HEADER_SIZE)
		return error_new(ERROR_INPUT, "a record of %zu bytes is shorter than its header",
				 rec->size);

	payload = rec->size <= unread(w) ? record_payload_size(rec) : 0;
	if (payload && w == &f->raw && skips_payload(f, rec)) {
		rec->size += sizeof(struct payload_place);
		rec->data = f->has_payload_place ? rec->data : NULL;
		f->has_payload_place = false;
		return NULL;
	}
	if (payload > MAX_PAYLOAD_SIZE)
		return error_new(ERROR_INPUT, "%s: a payload past the limit of %" PRIu64 " GiB",
				 record_type_name(rec->type), MAX_PAYLOAD_SIZE >> 30);
	/* The header checks this limit too, but only once the payload is in memory. */
	if (rec->type == RECORD_TRACING_DATA && payload > MAX_FEATURE_SIZE &&
	    f->on_damage == DAMAGE_FAILS)
		return error_new(ERROR_INPUT,
				 "TRACING_DATA: past the limit of %zu MiB for a header section",
				 MAX_FEATURE_SIZE / MIB);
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

	f->compressed_type = rec->type;
	f->nr_compressed++;
	f->compressed_bytes += rec->size;
	if (f->zstd_is_broken)
		return;
	if (!f->zstd) {
		f->zstd = zstd_codec.decoder_new();
		buffer_reserve(&f->inflated.bytes, BATCH_SIZE);
	}
	/* Some versions of perf overstate the size. */
	f->compressed = (struct span){ c.next, MIN(stated_size, c.left) };
	f->zstd_has_more = true;
	f->inflated.offset = rec->offset;
	f->active = &f->inflated;
}

/* A compressed record that is cut short may still hold whole records. */
static void inflate_if_cut(struct framer *f)
{
	const struct read_window *w = &f->raw;
	struct record rec;

	if (!f->input_ended || f->tried_cut_record || unread(w) < RECORD_HEADER_SIZE)
		return;
	rec = record_at(w->bytes.data + w->next, w->bytes.swap);
	if (!is_compressed(&rec) || rec.size <= unread(w))
		return;
	rec.size = rec.own_size = unread(w);
	rec.offset = framer_offset(f, w);
	f->tried_cut_record = true;
	begin_inflating(f, &rec);
}

must_check static struct error *inflate(struct framer *f)
{
	struct buffer *bytes = &f->inflated.bytes;
	struct decoding step = { f->compressed, bytes->data + bytes->size,
				 bytes->capacity - bytes->size };
	const char *failure = zstd_codec.decode(f->zstd, &step);

	bytes->size += step.produced;
	f->compressed = step.in;
	f->zstd_is_broken = failure;
	f->zstd_has_more = !failure && (step.in.size || step.produced == step.room);
	f->inflated_bytes += step.produced;
	if (failure && f->on_damage == DAMAGE_FAILS)
		return error_new(ERROR_INPUT, "COMPRESSED: zstd: %s", failure);
	if (failure && f->on_damage == DAMAGE_IS_SKIPPED)
		diag_unresolved(f->input->name,
				"offset 0x%" PRIx64
				": skipped all compressed records from here on: %s",
				f->inflated.offset, failure);
	return input_check_expansion(f->input, f->inflated_bytes);
}

bool framer_next_slowly(struct framer *f, struct record *rec)
{
	while (!f->error) {
		struct read_window *w;
		struct error *err;

		if (f->active == &f->raw)
			inflate_if_cut(f);
		w = f->active;
		err = peek(f, w, rec);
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
		f->error = error_at(err, NULL, framer_offset(f, w));
	}
	return false;
}

bool framer_is_ready(const struct framer *f, int timeout_ms)
{
	return f->error || f->input_ended || f->active != &f->raw ||
	       input_is_ready(f->input, timeout_ms);
}

/* Reserves room for a batch. Lack of memory is an error, so that earlier records are written. */
must_check static struct error *make_room(const struct framer *f, struct read_window *w)
{
	buffer_consume(&w->bytes, w->next);
	w->next = 0;
	if (buffer_try_reserve(&w->bytes, BATCH_SIZE))
		return NULL;
	return error_new(ERROR_SYSTEM,
			 "%s: offset 0x%" PRIx64 ": out of memory for a record of over %zu bytes",
			 f->input->name, w->offset, w->bytes.size);
}

must_check static struct error *ends_in_record(const struct framer *f, u64 offset, u64 size)
{
	return error_input_at(
		NULL, offset, "%s ends %" PRIu64 " bytes into a record",
		f->input->position == f->end ? "the data" : "the input is cut short: it", size);
}

/* Replaces the start of the payload of `rec`, the only record in f->raw, with its place. */
must_check static struct error *skip_payload(struct framer *f, const struct record *rec)
{
	struct input *in = f->input;
	struct buffer *raw = &f->raw.bytes;
	const struct span consumed = span_after(buffer_span(raw), rec->own_size);
	const u64 rest = record_payload_size(rec) - consumed.size, position = in->position;
	struct payload_place place = { .fd = -1 };
	struct error *err =
		input_skip_payload(in, consumed, MIN(rest, f->end - position),
				   f->large_payloads == PAYLOADS_ARE_DROPPED ? NULL : &place);

	if (err)
		return err;
	if (in->position - position < rest)
		return error_first(error_take(&in->damage),
				   ends_in_record(f, f->raw.offset, in->position - f->raw.offset));
	raw->size = rec->own_size;
	buffer_put(raw, &place, sizeof(place));
	f->has_payload_place = true;
	return NULL;
}

must_check static struct error *check_end(struct framer *f)
{
	const struct read_window *w = unread(&f->raw) ? &f->raw : &f->inflated;
	u64 position = f->input->position;

	f->at_end = true;
	report_skipped(f);
	if (f->input->damage)
		return error_take(&f->input->damage);
	if (unread(w))
		return ends_in_record(f, framer_offset(f, w), unread(w));
	if (f->end == UNTIL_END_OF_INPUT || position == f->end)
		return NULL;
	return error_input_at(NULL, position,
			      "the input is cut short: %" PRIu64 " bytes of data are missing",
			      f->end - position);
}

struct error *framer_fill(struct framer *f)
{
	struct buffer *raw = &f->raw.bytes;
	struct error *err;
	size_t count;

	if (f->error)
		return error_take(&f->error);
	if (f->zstd && (err = make_room(f, &f->inflated)))
		return err;
	if (f->active == &f->inflated)
		return stop_check();
	if (f->input_ended)
		return check_end(f);

	while (f->nr_later && f->input->position == f->end) {
		f->input->position = f->later[--f->nr_later].start;
		f->end = f->later[f->nr_later].end;
	}
	f->raw.offset = f->input->position - unread(&f->raw);
	if ((err = make_room(f, &f->raw)))
		return err;
	if (raw->size >= RECORD_HEADER_SIZE) {
		const struct record rec = record_at(raw->data, raw->swap);

		if (rec.size >= RECORD_HEADER_SIZE && rec.size <= raw->size &&
		    skips_payload(f, &rec))
			return skip_payload(f, &rec);
	}
	err = input_read(f->input, raw->data + raw->size,
			 MIN(BATCH_SIZE, f->end - f->input->position), &count);
	raw->size += count;
	/* The end still gets a batch, for records that salvage held back to see what follows. */
	f->input_ended = !count;
	return err;
}
