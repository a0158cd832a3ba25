/*
 * Cuts an input's bytes into records, and unpacks those of perf record -z.
 *
 * Records come in batches. framer_next() hands out views of what is in memory
 * and never reads. When it returns false, framer_fill() ends the batch, and
 * with it every view handed out.
 */
#pragma once

#include "stream/read/input.h"
#include "stream/read/salvage.h"

#define UNTIL_END_OF_INPUT UINT64_MAX
#define PREFETCH_DISTANCE (2 * KIB)

enum on_damage {
	DAMAGE_FAILS,
	DAMAGE_IS_SKIPPED, /* and left unresolved */
	DAMAGE_IS_SKIPPED_QUIETLY,
};

struct window {
	struct buffer bytes;
	size_t next; /* the first byte not handed out */
	u64 offset;  /* of bytes.data[0] in the input; if inflated, of the last record unpacked */
};

struct framer {
	struct input *input;
	u64 end; /* of the records in the input */
	struct window raw, inflated, *active;
	u32 plain_types;     /* those below this need no second look */
	struct error *error; /* met by framer_next(), for framer_fill() to return */
	bool input_ended, at_end;

	u32 compressed_type; /* of the last such record */
	u64 nr_compressed, compressed_bytes, inflated_bytes;
	void *zstd;
	struct span compressed; /* in `raw` */
	bool zstd_has_more, zstd_is_broken, tried_cut_record;

	enum on_damage on_damage;
	struct salvage salvage;
	u64 skipped_from, skipped; /* the stretch not yet reported */
};

/* Frames from the input's present position. */
void framer_init(struct framer *f, struct input *input, const struct header *header, u64 end,
		 enum on_damage on_damage);
void framer_release(struct framer *f);

bool framer_next_slowly(struct framer *f, struct record *rec);

static inline u64 framer_offset(const struct framer *f, const struct window *w)
{
	return w->offset + (w == &f->raw ? w->next : 0);
}

static inline void framer_consume(struct framer *f, struct record *rec)
{
	rec->offset = framer_offset(f, f->active);
	f->active->next += rec->size;
}

static inline bool framer_next(struct framer *f, struct record *rec)
{
	struct window *w = f->active;
	size_t left = w->bytes.size - w->next;

	if (unlikely(left < RECORD_HEADER_SIZE))
		return framer_next_slowly(f, rec);
	/* Each record's place depends on the one before, which keeps the CPU from looking ahead. */
	__builtin_prefetch(w->bytes.data + w->next + MIN(left, PREFETCH_DISTANCE));
	record_view(rec, w->bytes.data + w->next, w->bytes.swap);
	if (unlikely(rec->type >= f->plain_types || rec->size < RECORD_HEADER_SIZE ||
		     rec->size > left))
		return framer_next_slowly(f, rec);
	framer_consume(f, rec);
	return true;
}

/* Would framer_fill() return within `timeout_ms`? */
bool framer_is_ready(const struct framer *f, int timeout_ms);

/* Starts the next batch, or sets f->at_end. */
must_check struct error *framer_fill(struct framer *f);
