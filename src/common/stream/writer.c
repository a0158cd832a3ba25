#include "stream/writer.h"

#include "base/io.h"
#include "format/event_desc.h"
#include "format/pipe_header.h"

struct error *writer_open(struct writer *w, const struct output *output, enum stream_mode mode,
			  struct header *header)
{
	auto_buffer struct buffer start = { .swap = header->swap };
	struct error *err;

	*w = (struct writer){
		.header = header,
		.mode = mode,
		.sink = { .fd = output->fd, .name = output->name },
		.output = output,
		.spool = -1,
		.events_written.swap = header->swap,
		.auxtrace_index.swap = header->swap,
		.first_sample_time = UINT64_MAX,
		.in_data = mode == MODE_PIPE,
	};
	if (mode == MODE_PIPE) {
		pipe_header_put_preamble(&start);
		pipe_header_put_records(header, &start);
		sink_copy(&w->sink, start.data, start.size);
	} else if (!output->is_seekable) {
		if ((err = open_spool(&w->spool)))
			return err;
		w->sink = (struct sink){ .fd = w->spool, .name = "the spool (set TMPDIR)" };
	}
	return NULL;
}

void writer_close(struct writer *w)
{
	if (!w->header)
		return;
	sink_release(&w->sink);
	close_fd(&w->spool);
	buffer_release(&w->events_written);
	buffer_release(&w->auxtrace_index);
}

/* Until it is finished, the file looks like a killed recording, and can be read like one. */
static void begin_data(struct writer *w)
{
	auto_buffer struct buffer fixed = { .swap = w->header->swap };

	file_header_put_events(&w->file, w->header, FILE_HEADER_SIZE, &w->events_written);
	w->file.data.offset = FILE_HEADER_SIZE + w->events_written.size;
	file_header_put(&w->file, &fixed);
	sink_copy(&w->sink, fixed.data, fixed.size);
	sink_copy(&w->sink, w->events_written.data, w->events_written.size);
	w->in_data = true;
}

bool writer_admits(struct writer *w, const struct record *rec)
{
	if (w->mode == MODE_PIPE)
		return true;
	if (rec->in_header)
		return false;
	if (!w->in_data)
		begin_data(w);
	if (rec->type == RECORD_AUXTRACE) {
		buffer_put_u64(&w->auxtrace_index, sink_position(&w->sink));
		buffer_put_u64(&w->auxtrace_index, rec->own_size);
	}
	return true;
}

void writer_put(struct writer *w, struct buffer *built)
{
	struct record rec = record_at(built->data, built->swap);

	rec.size = built->size;
	if (rec.type < FIRST_USER_RECORD_TYPE)
		header_attribute(w->header, &rec);
	writer_pass(w, &rec);
	writer_settle(w);
	built->size = 0;
}

/* u64 count, then each record's u64 offset and u64 size */
static void update_auxtrace_index(struct writer *w)
{
	bool lost_in_pipe = w->header->mode == MODE_PIPE && w->auxtrace_index.size;
	struct buffer *feature;

	if (!w->header->features[FEATURE_AUXTRACE] && !lost_in_pipe)
		return;
	feature = header_reset_feature(w->header, FEATURE_AUXTRACE);
	buffer_put_u64(feature, w->auxtrace_index.size / SECTION_SIZE);
	buffer_put(feature, w->auxtrace_index.data, w->auxtrace_index.size);
}

/* A pipe announces its sample times before it knows them, as zeros. */
static void update_sample_times(struct writer *w)
{
	static const u8 unknown[2 * sizeof(u64)];
	struct buffer *feature = w->header->features[FEATURE_SAMPLE_TIME];

	if (w->header->mode != MODE_PIPE || !w->last_sample_time || !feature ||
	    feature->size != sizeof(unknown) ||
	    memcmp(feature->data, unknown, sizeof(unknown)) != 0)
		return;
	feature->size = 0;
	buffer_put_u64(feature, w->first_sample_time);
	buffer_put_u64(feature, w->last_sample_time);
}

/* Events that a pipe announced late no longer fit before the data. */
static void put_late_events(struct writer *w, struct buffer *tail)
{
	auto_buffer struct buffer now = { .swap = w->header->swap };

	file_header_put_events(&w->file, w->header, FILE_HEADER_SIZE, &now);
	if (now.size != w->events_written.size)
		file_header_put_events(&w->file, w->header, sink_position(&w->sink) + tail->size,
				       tail);
}

static struct error *finish_file(struct writer *w)
{
	auto_buffer struct buffer bytes = { .swap = w->header->swap };

	/* An empty data section is the mark of a killed recording. */
	if (!w->in_data) {
		record_end(&bytes, record_begin(&bytes, RECORD_FINISHED_ROUND, 0));
		writer_put(w, &bytes);
	}
	w->file.data.size = sink_position(&w->sink) - w->file.data.offset;

	event_desc_update(w->header);
	update_auxtrace_index(w);
	update_sample_times(w);
	file_header_put_features(&w->file, w->header, sink_position(&w->sink), &bytes);
	put_late_events(w, &bytes);
	sink_copy(&w->sink, bytes.data, bytes.size);
	sink_flush(&w->sink);
	if (w->sink.error)
		return error_take(&w->sink.error);

	bytes.size = 0;
	file_header_put(&w->file, &bytes);
	if (!write_at(w->sink.fd, bytes.data, bytes.size, 0))
		return error_errno("cannot write %s", w->sink.name);
	if (w->spool >= 0 && !copy_file(w->output->fd, w->spool, w->sink.written))
		return error_errno("cannot write %s", w->output->name);
	return NULL;
}

struct error *writer_finish(struct writer *w)
{
	if (w->mode == MODE_FILE)
		return finish_file(w);
	sink_flush(&w->sink);
	return error_take(&w->sink.error);
}
