/*
 * The one writer: a header and records become a capture in either mode.
 *
 * The functions that write return no error. writer_finish() returns the first failure.
 */
#pragma once

#include "format/header/file_header.h"
#include "format/off_cpu.h"
#include "format/relabel.h"
#include "format/sample_run.h"
#include "stream/write/output.h"
#include "stream/write/packer.h"

/* A zeroed struct means no compression. */
struct compression {
	int zstd_level;		   /* The level for COMPRESSED records, or 0. */
	const struct codec *codec; /* The codec for the whole stream, or NULL. */
};

struct writer {
	struct header *header;
	enum stream_mode mode;
	struct sink sink;
	struct packer packer;
	bool in_data;	 /* Everything before the data section has been written. */
	u32 plain_types; /* Record types below this take the fast path. */
	u64 nr_records, nr_samples;

	struct relabeling surplus_ids; /* The ids that a pipe cannot hold (surplus_ids.h). */
	struct buffer relabeled;

	/* The remaining fields are for file mode. */
	const struct output *output;
	const struct codec *codec;
	int spool; /* A temporary file for an output that cannot seek, or -1. */
	struct file_header file;
	struct buffer events_written;
	struct buffer auxtrace_index;
	u64 first_sample_time, last_sample_time;
	bool fills_sample_times; /* A SAMPLE_TIME feature of zeros is to be filled in. */
};

/*
 * Starts a capture. `header` may grow until writer_finish(); in pipe mode the caller must also
 * write the additions as records. Call writer_close() even after a failure.
 */
must_check struct error *writer_open(struct writer *w, const struct output *output,
				     enum stream_mode mode, struct compression compression,
				     struct header *header);
must_check struct error *writer_finish(struct writer *w);
void writer_close(struct writer *w);

/* Only writer_pass() calls this function and writer_append(). */
void writer_pass_slowly(struct writer *w, const struct record *rec);

static inline void writer_append(struct writer *w, const struct record *rec)
{
	if (likely(rec->type == RECORD_SAMPLE)) {
		w->nr_samples++;
		if (likely(rec->time && !time_is_made_up(rec->time))) {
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

/* Writes `rec` without copying: it must stay valid until writer_settle() or writer_flush(). */
static inline void writer_pass(struct writer *w, const struct record *rec)
{
	if (likely(rec->type < w->plain_types))
		writer_append(w, rec);
	else
		writer_pass_slowly(w, rec);
}

/* Writes a run's samples as writer_pass() would. */
void writer_pass_run(struct writer *w, const struct sample_run *run);

/* Writes the one record in `built`, and empties the buffer. */
void writer_put(struct writer *w, struct buffer *built);

static inline void writer_settle(struct writer *w)
{
	sink_settle(&w->sink);
}

/* Writes out all buffered records. */
static inline void writer_flush(struct writer *w)
{
	packer_flush(&w->packer, &w->sink);
	sink_flush(&w->sink);
}

static inline bool writer_has_failed(const struct writer *w)
{
	return w->sink.error;
}
