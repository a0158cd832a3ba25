/*
 * Cuts an input's bytes into records, and unpacks those of perf record -z.
 *
 * Records come in batches. framer_next() hands out views of what is in memory
 * and never reads. When it returns false, framer_fill() ends the batch, and
 * with it every view handed out.
 */
#pragma once

#include <zstd.h>

#include "format/record.h"
#include "stream/input.h"

/* A record is held in memory whole, with its payload. */
#define MAX_PAYLOAD_SIZE (UINT64_C(4) << 30)

#define UNTIL_END_OF_INPUT UINT64_MAX

struct window {
	struct buffer bytes;
	size_t next; /* the first byte not handed out */
	u64 offset;  /* of bytes.data[0] in the input */
};

struct framer {
	struct input *input;
	u64 end; /* of the records in the input */
	struct window raw, inflated, *active;
	struct error *error; /* met by framer_next(), for framer_fill() to return */
	bool at_end;

	ZSTD_DStream *zstd;
	ZSTD_inBuffer compressed; /* in `raw` */
	bool zstd_has_more;
};

/* Frames from the input's present position. */
void framer_init(struct framer *f, struct input *input, bool swap, u64 end);
void framer_release(struct framer *f);

bool framer_next_slowly(struct framer *f, struct record *rec);

static inline void framer_consume(struct framer *f, struct record *rec)
{
	struct window *w = f->active;

	rec->offset = w->offset + (w == &f->raw ? w->next : 0);
	w->next += rec->size;
}

static inline bool framer_next(struct framer *f, struct record *rec)
{
	struct window *w = f->active;
	size_t left = w->bytes.size - w->next;

	if (unlikely(left < RECORD_HEADER_SIZE))
		return framer_next_slowly(f, rec);
	*rec = record_at(w->bytes.data + w->next, w->bytes.swap);
	if (unlikely(rec->type >= FIRST_USER_RECORD_TYPE || rec->size < RECORD_HEADER_SIZE ||
		     rec->size > left))
		return framer_next_slowly(f, rec);
	framer_consume(f, rec);
	return true;
}

/* Would framer_fill() return within `timeout_ms`? */
bool framer_is_ready(const struct framer *f, int timeout_ms);

/* Starts the next batch, or sets f->at_end. */
must_check struct error *framer_fill(struct framer *f);
