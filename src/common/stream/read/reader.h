/*
 * The one reader: a capture in any form becomes a header and a sequence of
 * uncompressed records. They come in batches:
 *
 *	while (!(err = reader_fill(r)) && !r->at_end)
 *		while (reader_next(r, &rec))
 *			...
 *
 * A record is a view into the reader's buffer, valid until reader_fill().
 * In pipe mode the header grows as its records go by; they are handed out too.
 */
#pragma once

#include "format/header/header.h"
#include "format/sample_run.h"
#include "stream/read/framer.h"

#define INPUT_IS_EMPTY \
	"the input is empty; if a command was to write it, look for that command's error"

struct reader {
	/* The caller may set these options between reader_open() and reader_read_header(). */
	bool salvage;	 /* Skip damage, and report it as unresolved. */
	bool rewindable; /* Spool a stream first, so that reader_rewind() works. */
	bool only_shows; /* Keep the COMPRESSED feature, as no capture is written. */

	struct input input;
	struct header header;
	bool at_end;
	u64 nr_records, nr_samples;

	struct framer framer;
	int directory;
	u64 data_start, data_end;
	struct input_range late_header; /* Records that are handed out first (late_header.h). */
	u64 nr_header_records;
	bool never_finished, is_replay;
	struct error *error;  /* An error from reader_next(), which reader_fill() returns. */
	struct error *damage; /* Damage outside a file's data, returned after the records. */
};

/* Returns false if a regular file, compressed or not, lacks the magic number of a capture. */
bool file_starts_as_capture(const char *path);

/* Opens `path`, or stdin if it is NULL or "-". Call reader_close() even after a failure. */
must_check struct error *reader_open(struct reader *r, const char *path);
must_check struct error *reader_read_header(struct reader *r);
void reader_close(struct reader *r);

/*
 * Starts the records again after their end. The header no longer changes. Damage, which the first
 * pass has reported, now ends the records without an error.
 */
void reader_rewind(struct reader *r);

/* Starts the next batch, or sets r->at_end. Damage is returned after all records before it. */
must_check struct error *reader_fill(struct reader *r);

/* Returns true if reader_fill() would not block, waiting up to `timeout_ms` for that. */
bool reader_is_ready(const struct reader *r, int timeout_ms);

/* Returns the first time among the buffered records not yet handed out, or 0. */
u64 reader_peek_time(const struct reader *r);

/* Adds one of perf's own records to the header. Returns false if it is not to be handed out. */
bool reader_keeps_user_record(struct reader *r, struct record *rec);

/*
 * Takes the run that starts with `rec`, the sample that reader_next() has just given. Returns
 * false, and takes nothing more, if it starts none.
 */
bool reader_take_run(struct reader *r, const struct record *rec, struct sample_run *run);

/* Gets the next record. Returns false at the end of the batch. */
static inline bool reader_next(struct reader *r, struct record *rec)
{
	for (;;) {
		if (!framer_next(&r->framer, rec))
			return false;
		if (likely(rec->type < FIRST_USER_RECORD_TYPE)) {
			header_attribute(&r->header, rec);
			break;
		}
		if (reader_keeps_user_record(r, rec))
			break;
		if (r->error)
			return false;
	}
	r->nr_records++;
	r->nr_samples += rec->type == RECORD_SAMPLE;
	return true;
}
