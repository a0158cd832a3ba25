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
#include "stream/read/framer.h"

struct reader {
	/* Choices, made between reader_open() and reader_read_header(): */
	bool salvage;	 /* damage is skipped and left unresolved */
	bool rewindable; /* a stream is spooled first */
	bool only_shows; /* nothing is written, so the COMPRESSED feature may stay */

	struct input input;
	struct header header;
	bool at_end;
	u64 nr_records, nr_samples;

	struct framer framer;
	int directory;
	u64 data_start, data_end;
	u64 nr_header_records;
	bool never_finished, is_replay;
	struct error *error;  /* met by reader_next() */
	struct error *damage; /* in a file's other sections */
};

/* `path` is NULL or "-" for stdin. Whatever these return, reader_close() follows. */
must_check struct error *reader_open(struct reader *r, const char *path);
must_check struct error *reader_read_header(struct reader *r);
void reader_close(struct reader *r);

/*
 * After the end: gives the same records again. The header is complete and stays
 * as it is, and damage, which has been reported, now simply ends them.
 */
void reader_rewind(struct reader *r);

/* Starts the next batch, or sets r->at_end. Damage is returned after all records before it. */
must_check struct error *reader_fill(struct reader *r);

/* Would reader_fill() return within `timeout_ms`? */
bool reader_is_ready(const struct reader *r, int timeout_ms);

/* The first time among the records that have been read and are still to come; or 0. */
u64 reader_peek_time(const struct reader *r);

bool reader_keeps_user_record(struct reader *r, struct record *rec);

/* False at the end of the batch. */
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
