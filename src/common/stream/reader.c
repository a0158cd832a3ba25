#include "stream/reader.h"

#include "format/pipe_header.h"
#include "stream/file_reader.h"

struct error *reader_open(struct reader *r, const char *path)
{
	*r = (struct reader){ 0 };
	return input_open(&r->input, path);
}

void reader_close(struct reader *r)
{
	framer_release(&r->framer);
	header_release(&r->header);
	input_close(&r->input);
	error_free(error_take(&r->error));
	error_free(error_take(&r->damage));
}

/* Tells the byte order from the magic number, and the mode from the size after it. */
static struct error *recognise(const struct buffer *preamble, struct header *header)
{
	struct cursor c = buffer_cursor(preamble);
	u64 magic = cursor_u64(&c), size;

	if (!preamble->size)
		return error_new(ERROR_INPUT, "the input is empty");
	if (magic != PERF_MAGIC && magic != __builtin_bswap64(PERF_MAGIC)) {
		if (!c.overrun && !memcmp(preamble->data, "PERFFILE", sizeof(magic)))
			return error_new(ERROR_INPUT, "perf.data of version 1 is not supported");
		return error_new(ERROR_INPUT, "not a perf.data capture");
	}
	c.swap = header->swap = header->event_types.swap = magic != PERF_MAGIC;
	size = cursor_u64(&c);
	if (c.overrun)
		return error_new(ERROR_INPUT, "the input is cut short: it ends inside its header");
	if (size != PIPE_PREAMBLE_SIZE && size != FILE_HEADER_SIZE)
		return error_new(ERROR_INPUT, "a header of %" PRIu64 " bytes suits neither mode",
				 size);
	header->mode = size == PIPE_PREAMBLE_SIZE ? MODE_PIPE : MODE_FILE;
	return NULL;
}

static struct error *begin_file(struct reader *r, const struct buffer *preamble)
{
	struct section data;
	struct error *err;

	/* A file's header is complete only with the features at its end. */
	if (r->input.is_stream && (err = input_spool(&r->input, preamble)))
		return err;
	if ((err = file_read_sections(&r->input, &r->header, &data, &r->damage)))
		return err;
	if (r->header.features[FEATURE_DIR_FORMAT])
		return error_new(ERROR_INPUT, "captures that are directories are not supported");
	header_drop_feature(&r->header, FEATURE_COMPRESSED);

	r->never_finished = !data.size;
	r->input.position = data.offset;
	framer_init(&r->framer, &r->input, r->header.swap,
		    data.size ? data.offset + data.size : UNTIL_END_OF_INPUT);
	return NULL;
}

struct error *reader_read_header(struct reader *r)
{
	auto_buffer struct buffer preamble = { 0 };
	struct error *err;

	if ((err = input_read_up_to(&r->input, &preamble, PIPE_PREAMBLE_SIZE)))
		return err;
	if ((err = recognise(&preamble, &r->header)))
		return error_at(err, r->input.name, 0);
	if (r->header.mode == MODE_FILE)
		return error_at(begin_file(r, &preamble), r->input.name, NO_OFFSET);
	framer_init(&r->framer, &r->input, r->header.swap, UNTIL_END_OF_INPUT);
	return NULL;
}

bool reader_keeps_user_record(struct reader *r, struct record *rec)
{
	/* What we hand out is not compressed. */
	if (record_is_feature(rec, FEATURE_COMPRESSED))
		return false;
	r->error = pipe_header_absorb(&r->header, rec, r->nr_records > r->nr_header_records);
	r->nr_header_records += rec->in_header;
	return !r->error;
}

bool reader_is_ready(const struct reader *r, int timeout_ms)
{
	return r->error || framer_is_ready(&r->framer, timeout_ms);
}

static struct error *damage_at_end(struct reader *r)
{
	if (r->never_finished)
		return error_at(error_new(ERROR_INPUT, "the recording was never finished"), NULL,
				r->input.position);
	return error_take(&r->damage);
}

struct error *reader_fill(struct reader *r)
{
	struct error *err = r->error ? error_take(&r->error) : framer_fill(&r->framer);

	r->at_end = r->framer.at_end;
	if (!err && r->at_end)
		err = damage_at_end(r);
	return error_at(err, r->input.name, NO_OFFSET);
}
