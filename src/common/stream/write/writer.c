#include "stream/write/writer.h"

#include <errno.h>
#include <fcntl.h>

#include "base/os/io.h"
#include "format/header/event_desc.h"
#include "format/header/pipe_header.h"
#include "format/header/surplus_ids.h"

struct error *writer_open(struct writer *w, const struct output *output, enum stream_mode mode,
			  struct compression compression, struct header *header)
{
	auto_buffer struct buffer start = { .swap = header->swap };
	struct error *err;

	*w = (struct writer){
		.header = header,
		.mode = mode,
		.output = output,
		.codec = compression.codec,
		.spool = -1,
		.events_written.swap = header->swap,
		.relabeled.swap = header->swap,
		.auxtrace_index.swap = header->swap,
		.first_sample_time = UINT64_MAX,
		.fills_sample_times = header->mode == MODE_PIPE,
	};
	if (compression.zstd_level)
		packer_init(&w->packer, compression.zstd_level, header->swap);

	if (mode == MODE_FILE && (w->codec || !output->is_seekable)) {
		if ((err = open_spool(&w->spool)))
			return err;
		sink_init(&w->sink, w->spool, SPOOL_NAME, NULL);
	} else {
		sink_init(&w->sink, output->fd, output->name, w->codec);
	}
	if (mode == MODE_PIPE) {
		if ((err = surplus_ids_find(header, &w->surplus_ids)))
			return err;
		pipe_header_put_preamble(&start);
		pipe_header_put_records(header, &start);
		sink_copy(&w->sink, start.data, start.size);
	}
	return NULL;
}

void writer_close(struct writer *w)
{
	if (!w->header)
		return;
	sink_release(&w->sink);
	packer_release(&w->packer);
	close_fd(&w->spool);
	buffer_release(&w->events_written);
	buffer_release(&w->auxtrace_index);
	relabeling_release(&w->surplus_ids);
	buffer_release(&w->relabeled);
}

/* Until it is finished, the file looks like a killed recording, and can be read like one. */
static void put_file_start(struct writer *w, struct buffer *out)
{
	file_header_put_events(&w->file, w->header, FILE_HEADER_SIZE, &w->events_written);
	w->file.data.offset = FILE_HEADER_SIZE + w->events_written.size;
	file_header_put(&w->file, out);
	buffer_put(out, w->events_written.data, w->events_written.size);
}

static void begin_data(struct writer *w)
{
	auto_buffer struct buffer bytes = { .swap = w->header->swap }, feature = bytes;

	if (w->mode == MODE_FILE) {
		put_file_start(w, &bytes);
	} else if (w->packer.level) {
		packer_put_feature(&w->packer, &feature);
		pipe_header_put_feature(FEATURE_COMPRESSED, &feature, &bytes);
	}
	sink_copy(&w->sink, bytes.data, bytes.size);
	w->in_data = true;
	w->plain_types = w->surplus_ids.nr_changes ? 0 : FIRST_USER_RECORD_TYPE;
}

/* Copies `size` bytes at `offset` in `fd` to the sink. Returns false and errno if a read fails. */
static bool copy_from_file(struct sink *sink, int fd, u64 offset, u64 size)
{
	auto_buffer struct buffer block = { 0 };
	u8 *bytes = buffer_reserve(&block, SINK_BLOCK_SIZE);

	for (u64 done = 0; done < size && !sink->error; done += SINK_BLOCK_SIZE) {
		const size_t count = MIN(SINK_BLOCK_SIZE, size - done);

		errno = ENODATA;
		if (read_at(fd, bytes, count, offset + done) != (ssize_t)count)
			return false;
		sink_copy(sink, bytes, count);
	}
	return true;
}

static void append_with_large_payload(struct writer *w, const struct record *rec)
{
	const u64 size = record_payload_size(rec);
	struct payload_place place;

	memcpy(&place, rec->data + rec->own_size, sizeof(place));
	w->nr_records++;
	sink_copy(&w->sink, rec->data, rec->own_size);
	if (!copy_from_file(&w->sink, place.fd, place.offset, size))
		w->sink.error = error_errno("cannot read an AUX payload");
	/* If this fails, the spool merely keeps its space until the end. */
	if (place.is_spooled)
		fallocate(place.fd, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, (off_t)place.offset,
			  (off_t)size);
}

void writer_pass_slowly(struct writer *w, const struct record *rec)
{
	if (rec->in_header && w->mode == MODE_FILE)
		return;
	if (!rec->in_header && !w->in_data)
		begin_data(w);
	if (rec->type >= FIRST_USER_RECORD_TYPE)
		packer_flush(&w->packer, &w->sink);
	if (rec->type == RECORD_AUXTRACE && w->mode == MODE_FILE) {
		buffer_put_u64(&w->auxtrace_index, sink_position(&w->sink));
		buffer_put_u64(&w->auxtrace_index, rec->own_size);
	}
	if (record_payload_is_elsewhere(rec)) {
		append_with_large_payload(w, rec);
	} else if (w->surplus_ids.nr_changes) {
		const struct record changed =
			surplus_ids_replace(&w->surplus_ids, w->header, rec, &w->relabeled);

		writer_append(w, &changed);
		writer_settle(w);
	} else {
		writer_append(w, rec);
	}
}

void writer_pass_run(struct writer *w, const struct sample_run *run)
{
	struct record rec;

	if (unlikely(!w->plain_types || w->packer.level)) {
		for (const u8 *at = run->start; at < run->end; at += rec.size) {
			header_view_in(w->header, &rec, at);
			writer_pass(w, &rec);
		}
		return;
	}
	w->nr_records += run->count;
	w->nr_samples += run->count;
	w->first_sample_time = MIN(w->first_sample_time, run->first_time);
	w->last_sample_time = MAX(w->last_sample_time, run->last_time);
	sink_borrow(&w->sink, run->start, run->end - run->start);
}

void writer_put(struct writer *w, struct buffer *built)
{
	struct record rec = header_view(w->header, buffer_span(built));

	writer_pass(w, &rec);
	writer_settle(w);
	built->size = 0;
}

/* Rewrites the AUXTRACE feature: a u64 count, then each record's u64 offset and u64 size. */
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

/* Fills in the SAMPLE_TIME feature, which a pipe sends as zeros before the times are known. */
static void update_sample_times(struct writer *w)
{
	static const u8 unknown[2 * sizeof(u64)];
	struct buffer *feature = w->header->features[FEATURE_SAMPLE_TIME];

	if (!w->fills_sample_times || !w->last_sample_time || !feature ||
	    feature->size != sizeof(unknown) ||
	    memcmp(feature->data, unknown, sizeof(unknown)) != 0)
		return;
	feature->size = 0;
	buffer_put_u64(feature, w->first_sample_time);
	buffer_put_u64(feature, w->last_sample_time);
}

/* Puts the attrs after the data if a pipe announced more events once the data had begun. */
static void put_late_events(struct writer *w, struct buffer *tail)
{
	auto_buffer struct buffer now = { .swap = w->header->swap };

	file_header_put_events(&w->file, w->header, FILE_HEADER_SIZE, &now);
	if (now.size != w->events_written.size)
		file_header_put_events(&w->file, w->header, sink_position(&w->sink) + tail->size,
				       tail);
}

must_check static struct error *deliver_spool(const struct writer *w)
{
	struct error *err = NULL;
	struct sink out;

	sink_init(&out, w->output->fd, w->output->name, w->codec);
	if (!copy_from_file(&out, w->spool, 0, w->sink.written))
		err = error_errno("cannot read a temporary file");
	err = error_first(err, sink_finish(&out));
	sink_release(&out);
	return err;
}

must_check static struct error *finish_file(struct writer *w)
{
	auto_buffer struct buffer bytes = { .swap = w->header->swap };
	struct error *err;

	/* If a pipe had this feature, it would make readers take the file for a directory's. */
	header_drop_feature(w->header, FEATURE_DIR_FORMAT);
	/* Write one record, as an empty data section would mark a killed recording. */
	if (!w->in_data) {
		finished_round_put(&bytes);
		writer_put(w, &bytes);
	}
	w->file.data.size = sink_position(&w->sink) - w->file.data.offset;

	if (w->packer.level)
		packer_put_feature(&w->packer, header_reset_feature(w->header, FEATURE_COMPRESSED));
	event_desc_update(w->header);
	update_auxtrace_index(w);
	update_sample_times(w);
	file_header_put_features(&w->file, w->header, sink_position(&w->sink), &bytes);
	put_late_events(w, &bytes);
	sink_copy(&w->sink, bytes.data, bytes.size);
	if ((err = sink_finish(&w->sink)))
		return err;

	bytes.size = 0;
	file_header_put(&w->file, &bytes);
	if (!write_at(w->sink.fd, bytes.data, bytes.size, 0))
		return error_errno("cannot write %s", w->sink.name);
	return w->spool >= 0 ? deliver_spool(w) : NULL;
}

struct error *writer_finish(struct writer *w)
{
	packer_flush(&w->packer, &w->sink);
	return w->mode == MODE_FILE ? finish_file(w) : sink_finish(&w->sink);
}
