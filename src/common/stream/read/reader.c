#include "stream/read/reader.h"

#include "base/alloc.h"
#include "base/diag.h"
#include "base/os/io.h"
#include "format/header/pipe_header.h"
#include "stream/read/directory.h"
#include "stream/read/file_reader.h"
#include "stream/read/late_header.h"

/* --salvage skips at most this many bytes in search of the magic number. */
#define MAX_LEADING_TEXT (64 * KIB)

struct error *reader_open(struct reader *r, const char *path)
{
	struct error *err;

	*r = (struct reader){ .directory = -1 };
	if ((err = input_open(&r->input, path)))
		return err;
	return directory_enter(&r->input, &r->directory);
}

void reader_close(struct reader *r)
{
	if (r->input.name)
		close_fd(&r->directory);
	framer_release(&r->framer);
	input_close(&r->input);
	header_release(&r->header);
	error_clear(&r->error);
	error_clear(&r->damage);
}

static bool has_magic(const struct buffer *start)
{
	struct cursor c = buffer_cursor(start);
	u64 magic = cursor_u64(&c);

	return magic == PERF_MAGIC || magic == __builtin_bswap64(PERF_MAGIC);
}

bool file_starts_as_capture(const char *path)
{
	auto_buffer struct buffer start = { 0 };
	struct input in;
	/* A file that cannot be opened may be a capture, and reading it will give the error. */
	auto_error struct error *err = input_open(&in, path);
	const bool was_opened = !err;

	if (!err && !(err = input_read_up_to(&in, &start, PIPE_PREAMBLE_SIZE)) &&
	    !(err = input_unwrap(&in, &start)))
		err = input_read_up_to(&in, &start, PIPE_PREAMBLE_SIZE);
	input_close(&in);
	return !was_opened || has_magic(&start);
}

must_check static struct error *unsupported_format(const struct buffer *start)
{
	static const struct {
		const char *magic, *cause;
	} formats[] = {
		{ "PERFFILE", "perf.data of version 1 is not supported; read it with perf itself" },
		{ "\xfd"
		  "7zXZ",
		  "xz is not supported; pipe the file through xzcat" },
		{ "\x02\x21\x4c\x18",
		  "lz4's legacy format is not supported; pipe the file through lz4cat" },
		{ "BZh", "bzip2 is not supported; pipe the file through bzcat" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(formats); i++)
		if (start->size >= strlen(formats[i].magic) &&
		    !memcmp(start->data, formats[i].magic, strlen(formats[i].magic)))
			return error_new(ERROR_INPUT, "%s", formats[i].cause);
	return error_new(ERROR_INPUT, start->size ? "not a perf.data capture" : INPUT_IS_EMPTY);
}

must_check static struct error *skip_to_magic(struct input *in, struct buffer *preamble)
{
	struct error *err;
	size_t skipped = 0;

	for (; !has_magic(preamble) && preamble->size > 1 && skipped < MAX_LEADING_TEXT;
	     skipped++) {
		buffer_consume(preamble, 1);
		if ((err = input_read_up_to(in, preamble, PIPE_PREAMBLE_SIZE)))
			return err;
	}
	if (skipped && has_magic(preamble)) {
		diag_unresolved(in->name, "skipped %zu bytes before the capture", skipped);
		input_start_at(in, skipped);
	}
	return NULL;
}

/* Tells the byte order from the magic number, and the mode from the size after it. */
must_check static struct error *read_preamble(struct reader *r, struct buffer *preamble)
{
	struct header *header = &r->header;
	struct error *err = input_read_up_to(&r->input, preamble, PIPE_PREAMBLE_SIZE);
	struct cursor c;
	u64 size;

	if (!err && !(err = input_unwrap(&r->input, preamble)))
		err = input_read_up_to(&r->input, preamble, PIPE_PREAMBLE_SIZE);
	if (!err && r->salvage)
		err = skip_to_magic(&r->input, preamble);
	if (err)
		return err;
	if (!has_magic(preamble))
		return r->input.damage ? error_take(&r->input.damage) :
					 unsupported_format(preamble);

	c = buffer_cursor(preamble);
	c.swap = header->swap = header->event_types.swap = cursor_u64(&c) != PERF_MAGIC;
	size = cursor_u64(&c);
	if (c.overrun)
		return error_new(ERROR_INPUT, "the input is cut short: it ends inside its header");
	if (size != PIPE_PREAMBLE_SIZE && size != FILE_HEADER_SIZE)
		return error_new(ERROR_INPUT,
				 "the header is damaged: its size, %" PRIu64
				 " bytes, is neither a file's nor a pipe's",
				 size);
	header->mode = size == PIPE_PREAMBLE_SIZE ? MODE_PIPE : MODE_FILE;
	return NULL;
}

static enum on_damage damage_policy(const struct reader *r)
{
	if (!r->salvage)
		return DAMAGE_FAILS;
	return r->is_replay ? DAMAGE_IS_SKIPPED_QUIETLY : DAMAGE_IS_SKIPPED;
}

/* Merges in a directory's data.N files. `may_have_files` means that DIR_FORMAT may be lost. */
must_check static struct error *take_directory(struct reader *r, bool may_have_files)
{
	bool needs_files = r->header.features[FEATURE_DIR_FORMAT];
	struct error *err;

	header_drop_feature(&r->header, FEATURE_DIR_FORMAT);
	if (r->directory >= 0) {
		directory_note_extras(r->directory, r->input.name);
		if ((needs_files || may_have_files) &&
		    (err = directory_merge(r->directory, &r->input, &r->header, r->data_end,
					   damage_policy(r))))
			return err;
	}
	if (r->input.source)
		r->data_end = UNTIL_END_OF_INPUT;
	else if (needs_files)
		return error_new(ERROR_INPUT, "its samples are in data.0 and the files after it; "
					      "name the directory that holds them all");
	return NULL;
}

/* Returns true unless a COMPRESSED feature says "none", as that of perf stat does. */
static bool announces_compression(struct cursor feature)
{
	cursor_u32(&feature); /* Skip the version. */
	return cursor_u32(&feature);
}

must_check static struct error *begin_file(struct reader *r, const struct buffer *preamble)
{
	struct section data = { 0 };
	struct error *err;

	/* A file's header is complete only with the features at its end. */
	if (r->input.is_stream && (err = input_spool(&r->input, preamble)))
		return err;
	if ((err = file_read_sections(&r->input, &r->header, &data, &r->damage)))
		/* If decompression ended early, that is why the header is incomplete. */
		return error_first(error_take(&r->input.damage), err);
	if (!r->only_shows && announces_compression(header_cursor(&r->header, FEATURE_COMPRESSED)))
		header_drop_feature(&r->header, FEATURE_COMPRESSED);

	r->never_finished = !data.size;
	r->input.position = data.offset;
	if (data.size)
		r->data_end = data.offset + data.size;
	return take_directory(r, r->never_finished || r->damage);
}

/* Starts at the first record. `consumed` holds any of the records' bytes that were read. */
static void begin_records(struct reader *r, struct span consumed)
{
	const struct input_range late = r->late_header;
	struct framer *f = &r->framer;

	r->input.position = late.end ? late.start : r->data_start + consumed.size;
	framer_init(f, &r->input, &r->header, late.end ? late.end : r->data_end, damage_policy(r));
	buffer_put(&f->raw.bytes, consumed.data, consumed.size);
	if (!r->salvage)
		f->large_payloads = r->only_shows ? PAYLOADS_ARE_DROPPED : PAYLOADS_STAY_IN_A_FILE;
	if (late.end) {
		f->later[f->nr_later++] =
			(struct input_range){ late.end, MAX(r->data_end, late.end) };
		f->later[f->nr_later++] = (struct input_range){ r->data_start, late.start };
	}
}

struct error *reader_read_header(struct reader *r)
{
	auto_buffer struct buffer preamble = { 0 }, start = { 0 };
	struct error *err;

	r->data_end = UNTIL_END_OF_INPUT;
	if ((err = read_preamble(r, &preamble)))
		return error_at(err, r->input.name, 0);
	if (r->header.mode == MODE_FILE && (err = begin_file(r, &preamble)))
		return error_at(err, r->input.name, NO_OFFSET);

	r->data_start = r->input.position;
	start.swap = r->header.swap;
	if (r->header.mode == MODE_PIPE &&
	    (err = late_header_find(&r->input, damage_policy(r), &start, &r->late_header)))
		return err;
	if (r->rewindable && r->input.is_stream && (err = input_spool(&r->input, &start)))
		return err;
	begin_records(r, buffer_span(&start));
	return NULL;
}

void reader_rewind(struct reader *r)
{
	/* Stop where the first pass stopped, as the file may have grown since. */
	if (!r->is_replay)
		r->data_end = r->input.position;
	r->is_replay = true;
	r->at_end = false;
	r->nr_records = r->nr_samples = r->nr_header_records = 0;
	framer_release(&r->framer);
	begin_records(r, (struct span){ 0 });
}

static void leave_unresolved(const struct reader *r, struct error *damage)
{
	struct error place = { .offset = damage->offset, .cause = damage->cause };
	auto_free char *text = error_text(&place);

	if (!r->is_replay)
		diag_unresolved(damage->name ? damage->name : r->input.name, "%s", text);
	error_clear(&damage);
}

bool reader_keeps_user_record(struct reader *r, struct record *rec)
{
	struct cursor body = record_body(rec);
	struct error *err;

	if (rec->type == RECORD_FEATURE && !r->only_shows &&
	    cursor_u64(&body) == FEATURE_COMPRESSED && announces_compression(body))
		return false;
	rec->in_header = pipe_header_claims(&r->header, rec, r->nr_records > r->nr_header_records);
	err = r->is_replay ? NULL : pipe_header_absorb(&r->header, rec);
	if (err && r->salvage)
		leave_unresolved(r, err);
	else
		r->error = err;
	r->nr_header_records += !err && rec->in_header;
	return !err;
}

bool reader_is_ready(const struct reader *r, int timeout_ms)
{
	return r->error || framer_is_ready(&r->framer, timeout_ms);
}

u64 reader_peek_time(const struct reader *r)
{
	const struct read_window *w = r->framer.active;
	struct cursor c = buffer_cursor(&w->bytes);

	for (cursor_bytes(&c, w->next); c.left >= RECORD_HEADER_SIZE;) {
		struct record rec = record_at(c.next, c.swap);

		if (rec.size < RECORD_HEADER_SIZE || !cursor_bytes(&c, rec.size))
			break;
		rec = header_view(&r->header, (struct span){ rec.data, rec.size });
		if (rec.time)
			return rec.time;
		cursor_bytes(&c, record_payload_size(&rec));
	}
	return 0;
}

must_check static struct error *damage_at_end(struct reader *r)
{
	if (!r->never_finished)
		return error_take(&r->damage);
	return error_input_at(NULL, r->input.position,
			      "the recording was never finished, as when perf is killed, "
			      "so it lacks its event names, build ids and other features");
}

bool reader_take_run(struct reader *r, const struct record *rec, struct sample_run *run)
{
	struct read_window *w = r->framer.active;
	const size_t id_at = r->header.nr_events > 1 ? id_offset(&r->header.events[0]->sample) : 0;

	/* A salvage must check each record. */
	if (!r->framer.plain_types ||
	    !sample_run_find(run, rec, rec->size + w->bytes.size - w->next, id_at))
		return false;
	w->next = run->end - w->bytes.data;
	r->nr_records += run->count - 1;
	r->nr_samples += run->count - 1;
	return true;
}

struct error *reader_fill(struct reader *r)
{
	struct error *err = r->error ? error_take(&r->error) : framer_fill(&r->framer);

	r->at_end = r->framer.at_end;
	if (!err && r->at_end)
		err = damage_at_end(r);
	if (err && err->kind == ERROR_INPUT) {
		r->at_end = true;
		if (r->salvage || r->is_replay) {
			leave_unresolved(r, err);
			return NULL;
		}
		error_append(err, "pd-cat --salvage recovers every whole record");
	}
	return error_at(err, r->input.name, NO_OFFSET);
}
