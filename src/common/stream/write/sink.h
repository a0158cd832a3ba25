/*
 * Gathers bytes into large writes. Borrowed bytes that are adjacent in memory are written from
 * where they lie. A write has about SINK_BLOCK_SIZE bytes and ends at an aligned offset, which
 * suits the page cache; only the remainder is copied. The first failure is kept in `error`, and all
 * later bytes are discarded.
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
	struct buffer staged; /* Copied bytes, which are written next. */
	struct span borrowed; /* The caller's bytes, which are written after `staged`. */
	struct error *error;
	struct splicer *splicer; /* What splices bytes from the input pipe, or NULL. */

	const struct codec *codec; /* The codec that compresses the output, or NULL. */
	void *encoder;
	struct buffer encoded;
};

void sink_init(struct sink *sink, int fd, const char *name, const struct codec *codec);

void sink_release(struct sink *sink);

/* Writes or copies all borrowed bytes, so that the caller may reuse their memory. */
void sink_settle(struct sink *sink);

void sink_flush(struct sink *sink);

/* Flushes the sink, ends any compressed stream, and returns the first failure. */
must_check struct error *sink_finish(struct sink *sink);

void sink_copy(struct sink *sink, const void *data, size_t size);

/* Adds `data` uncopied. It must stay valid until sink_settle(), sink_flush() or sink_copy(). */
static inline void sink_borrow(struct sink *sink, const u8 *data, size_t size)
{
	if (unlikely((uintptr_t)data != (uintptr_t)sink->borrowed.data + sink->borrowed.size)) {
		sink_settle(sink);
		sink->borrowed.data = data;
	}
	sink->borrowed.size += size;
}

static inline u64 sink_position(const struct sink *sink)
{
	return sink->written + sink->staged.size + sink->borrowed.size;
}
