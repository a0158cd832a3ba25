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

enum on_damage {
	DAMAGE_FAILS,
	DAMAGE_IS_SKIPPED, /* Damage is skipped and reported as unresolved. */
	DAMAGE_IS_SKIPPED_QUIETLY,
};

struct read_window {
	struct buffer bytes;
	size_t next; /* The offset of the first byte not yet handed out. */
	u64 offset;  /* The input offset of `bytes`, or of the last compressed record. */
};

/* What becomes of an AUX payload that is larger than MAX_HELD_PAYLOAD_SIZE. */
enum large_payloads {
	PAYLOADS_ARE_HELD,
	PAYLOADS_STAY_IN_A_FILE,
	PAYLOADS_ARE_DROPPED,
};

struct input_range {
	u64 start, end;
};

struct framer {
	struct input *input;
	u64 end; /* The input offset at which the records, or those of the current range, end. */
	struct input_range later[2]; /* The ranges to be read after `end`, the last one first. */
	size_t nr_later;
	enum large_payloads large_payloads;
	bool has_payload_place; /* The large payload of the next record has been skipped. */
	struct read_window raw, inflated, *active;
	u32 plain_types;     /* Record types below this take the fast path. */
	struct error *error; /* An error from framer_next(), which framer_fill() returns. */
	bool input_ended, at_end;

	u32 compressed_type; /* The type of the last compressed record. */
	u64 nr_compressed, compressed_bytes, inflated_bytes;
	void *zstd;
	struct span compressed; /* The bytes of `raw` that zstd has yet to decode. */
	bool zstd_has_more, zstd_is_broken, tried_cut_record;

	enum on_damage on_damage;
	struct salvage salvage;
	u64 skipped_from, skipped; /* The offset and size of damage not yet reported. */
};

/* Starts cutting records at the input's current position. */
void framer_init(struct framer *f, struct input *input, const struct header *header, u64 end,
		 enum on_damage on_damage);
void framer_release(struct framer *f);

bool framer_next_slowly(struct framer *f, struct record *rec);

static inline u64 framer_offset(const struct framer *f, const struct read_window *w)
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
	struct read_window *w = f->active;
	size_t left = w->bytes.size - w->next;

	if (unlikely(left < RECORD_HEADER_SIZE))
		return framer_next_slowly(f, rec);
	record_prefetch(w->bytes.data + w->next, left);
	record_view(rec, w->bytes.data + w->next, w->bytes.swap);
	if (unlikely(rec->type >= f->plain_types || rec->size < RECORD_HEADER_SIZE ||
		     rec->size > left))
		return framer_next_slowly(f, rec);
	framer_consume(f, rec);
	return true;
}

/* Returns true if framer_fill() would not block, waiting up to `timeout_ms` for that. */
bool framer_is_ready(const struct framer *f, int timeout_ms);

/* Starts the next batch, or sets f->at_end. */
must_check struct error *framer_fill(struct framer *f);
