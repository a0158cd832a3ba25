#include "stream/write/sink.h"

#include "base/os/io.h"

/*
 * Writes end at multiples of this size. With a larger one, copying the rest costs too much.
 * Borrowed spans below this size are copied anyway, so writes of them end at whole blocks.
 */
#define ALIGNMENT (32 * KIB)

void sink_init(struct sink *sink, int fd, const char *name, const struct codec *codec)
{
	*sink = (struct sink){ .fd = fd, .name = name, .codec = codec };
	if (codec)
		sink->encoder = codec->encoder_new(0);
}

void sink_release(struct sink *sink)
{
	if (sink->codec)
		sink->codec->encoder_free(sink->encoder);
	buffer_release(&sink->encoded);
	buffer_release(&sink->staged);
	error_clear(&sink->error);
}

static void write_spans(struct sink *sink, struct span first, struct span second)
{
	struct iovec parts[] = {
		{ (void *)first.data, first.size },
		{ (void *)second.data, second.size },
	};

	if (!sink->error && !write_parts(sink->fd, parts, ARRAY_SIZE(parts)))
		sink->error = error_errno("cannot write %s", sink->name);
}

/* Writes the staged bytes and then `more`, and forgets the borrowed bytes. */
static void emit(struct sink *sink, struct span more, enum codec_flush flush)
{
	const struct span none = { 0 }, staged = buffer_span(&sink->staged);
	const struct span found = sink->splicer ? splicer_find(sink->splicer, more) : none;

	if (sink->codec) {
		sink->encoded.size = 0;
		sink->codec->encode(sink->encoder, staged, CODEC_MORE, &sink->encoded);
		sink->codec->encode(sink->encoder, more, flush, &sink->encoded);
		write_spans(sink, buffer_span(&sink->encoded), none);
	} else if (found.size) {
		size_t done = found.data - more.data;

		write_spans(sink, staged, (struct span){ more.data, done });
		done += sink->error ? 0 : splicer_send(sink->splicer, sink->fd, found);
		write_spans(sink, span_after(more, done), none);
	} else {
		write_spans(sink, staged, more);
	}
	sink->written += staged.size + more.size;
	sink->staged.size = 0;
	sink->borrowed = none;
}

void sink_settle(struct sink *sink)
{
	struct span borrowed = sink->borrowed;
	/* Each alignment is a constant here, so the compiler needs no division. */
	const u64 boundary = borrowed.size < ALIGNMENT ?
				     align_down(sink_position(sink), SINK_BLOCK_SIZE) :
				     align_down(sink_position(sink), ALIGNMENT);

	if (boundary >= sink->written + MAX(sink->staged.size, SINK_BLOCK_SIZE / 2)) {
		size_t part = boundary - sink->written - sink->staged.size;

		emit(sink, (struct span){ borrowed.data, part }, CODEC_MORE);
		borrowed = span_after(borrowed, part);
	}
	buffer_put(&sink->staged, borrowed.data, borrowed.size);
	sink->borrowed = (struct span){ 0 };
}

void sink_flush(struct sink *sink)
{
	emit(sink, sink->borrowed, CODEC_FLUSH);
}

struct error *sink_finish(struct sink *sink)
{
	emit(sink, sink->borrowed, CODEC_END);
	return error_take(&sink->error);
}

void sink_copy(struct sink *sink, const void *data, size_t size)
{
	sink_borrow(sink, data, size);
	sink_settle(sink);
}
