/*
 * The one writer: a header and records become a capture in either mode.
 *
 * Writing returns nothing. A failure is kept, for writer_finish() to return.
 */
#pragma once

#include "format/header/file_header.h"
#include "stream/write/output.h"
#include "stream/write/packer.h"

/* All zero is uncompressed. */
struct compression {
	int zstd_level;		   /* of perf's own compressed records */
	const struct codec *codec; /* around the whole stream */
};

struct writer {
	struct header *header;
	enum stream_mode mode;
	struct sink sink;
	struct packer packer;
	bool in_data; /* what precedes the data has been written */
	u64 nr_records, nr_samples;

	/* File mode: */
	const struct output *output;
	const struct codec *codec;
	int spool; /* stands in for an output that cannot seek */
	struct file_header file;
	struct buffer events_written;
	struct buffer auxtrace_index;
	u64 first_sample_time, last_sample_time;
	bool fills_sample_times; /* if the header gives them as zeros */
};

/*
 * `header` may go on growing until writer_finish(). In pipe mode, what it
 * gains must also be written as records. Whatever this returns,
 * writer_close() follows.
 */
must_check struct error *writer_open(struct writer *w, const struct output *output,
				     enum stream_mode mode, struct compression compression,
				     struct header *header);
must_check struct error *writer_finish(struct writer *w);
void writer_close(struct writer *w);

bool writer_admits(struct writer *w, const struct record *rec);

/* Writes `rec` without copying: it must stay valid until writer_settle() or writer_flush(). */
static inline void writer_pass(struct writer *w, const struct record *rec)
{
	if (unlikely(rec->type >= FIRST_USER_RECORD_TYPE || !w->in_data) && !writer_admits(w, rec))
		return;
	if (likely(rec->type == RECORD_SAMPLE)) {
		w->nr_samples++;
		if (likely(rec->time)) {
			w->first_sample_time = MIN(w->first_sample_time, rec->time);
			w->last_sample_time = MAX(w->last_sample_time, rec->time);
		}
	}
	w->nr_records++;
	if (unlikely(w->packer.level) && rec->type < FIRST_USER_RECORD_TYPE)
		packer_add(&w->packer, rec->data, rec->size, &w->sink);
	else
		sink_borrow(&w->sink, rec->data, rec->size);
}

/* Writes the one record in `built`, and empties that for the next. */
void writer_put(struct writer *w, struct buffer *built);

static inline void writer_settle(struct writer *w)
{
	sink_settle(&w->sink);
}

/* Sends on everything so far. */
static inline void writer_flush(struct writer *w)
{
	packer_flush(&w->packer, &w->sink);
	sink_flush(&w->sink);
}

static inline bool writer_has_failed(const struct writer *w)
{
	return w->sink.error;
}
