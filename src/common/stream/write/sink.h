/*
 * Gathers bytes into large writes.
 *
 * Borrowed bytes that follow one another in memory form a run, which is
 * written from where it lies. Writes are of about SINK_BLOCK_SIZE, and end at round
 * offsets, where the page cache takes them fastest; only what is left over is copied.
 *
 * The first failure is kept in `error`, and all later bytes are discarded.
 */
#pragma once

#include "base/error.h"
#include "stream/codec/codec.h"
#include "stream/splice.h"

#define SINK_BLOCK_SIZE (256 * KIB)

struct sink {
	int fd;
	const char *name;
	u64 written;
	struct buffer staged; /* goes next ... */
	struct span run;      /* ... and then this */
	struct error *error;
	struct splicer *splicer; /* if set, it sends what it can */

	const struct codec *codec; /* NULL unless the bytes are to be compressed */
	void *encoder;
	struct buffer encoded;
};

void sink_init(struct sink *sink, int fd, const char *name, const struct codec *codec);

void sink_release(struct sink *sink);

/* Ends the loan of all borrowed bytes. */
void sink_settle(struct sink *sink);

/* Writes out everything. */
void sink_flush(struct sink *sink);

/* Writes out everything for the last time, and returns the first failure. */
must_check struct error *sink_finish(struct sink *sink);

void sink_copy(struct sink *sink, const void *data, size_t size);

/* `data` must stay valid until the next sink_settle(), sink_flush() or sink_copy(). */
static inline void sink_borrow(struct sink *sink, const u8 *data, size_t size)
{
	if (unlikely((uintptr_t)data != (uintptr_t)sink->run.data + sink->run.size)) {
		sink_settle(sink);
		sink->run.data = data;
	}
	sink->run.size += size;
}

static inline u64 sink_position(const struct sink *sink)
{
	return sink->written + sink->staged.size + sink->run.size;
}
