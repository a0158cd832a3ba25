/* Decompressing an input that is a gzip, lz4 or zstd stream. */
#include "stream/read/input.h"

#include "base/alloc.h"
#include "stream/codec/codec.h"

#define READ_SIZE (128 * KIB)

/* A skippable frame starts with one of 16 magic numbers and a size, both little-endian. */
#define SKIPPABLE_MAGIC 0x184d2a50
#define SKIPPABLE_HEADER_SIZE 8

const struct codec *const codecs[] = { &gzip_codec, &lz4_codec, &zstd_codec, NULL };

struct unwrapper {
	struct input_source source;
	struct input wrapped;
	const struct codec *codec;
	void *decoder;
	struct buffer bytes;
	struct span undecoded;
	bool may_hold_more, at_boundary;
	const char *failure; /* An error, reported after the bytes decoded before it. */
};

must_check static struct error *unwrap_read(struct input_source *source, void *data, size_t size,
					    size_t *count)
{
	struct unwrapper *u = (struct unwrapper *)source;
	struct decoding step = { .out = data, .room = size };
	struct error *err;

	while (!*count && !u->failure) {
		step.in = u->undecoded;

		if (!u->undecoded.size && !u->may_hold_more) {
			step.in.data = u->bytes.data;
			if ((err = input_read(&u->wrapped, u->bytes.data, READ_SIZE,
					      &step.in.size)))
				return err;
			if (!step.in.size) {
				u->failure = u->at_boundary ? NULL : "the input is cut short";
				break;
			}
		}
		u->failure = u->codec->decode(u->decoder, &step);
		u->undecoded = step.in;
		source->packed_size = u->wrapped.position;
		u->at_boundary = step.at_boundary;
		u->may_hold_more = step.produced && !step.at_boundary;
		*count = step.produced;
	}
	if (*count || !u->failure)
		return NULL;
	return error_new(ERROR_INPUT, "%s: %s", u->codec->name, u->failure);
}

static bool unwrap_is_ready(const struct input_source *source, int timeout_ms)
{
	const struct unwrapper *u = (const struct unwrapper *)source;

	return u->undecoded.size || input_is_ready(&u->wrapped, timeout_ms);
}

static void unwrap_free(struct input_source *source)
{
	struct unwrapper *u = (struct unwrapper *)source;

	u->codec->decoder_free(u->decoder);
	buffer_release(&u->bytes);
	input_close(&u->wrapped);
	free(u);
}

static bool is_skippable_frame(const struct buffer *start)
{
	return start->size >= SKIPPABLE_HEADER_SIZE &&
	       align_down(load_u32(start->data, HOST_IS_BIG_ENDIAN), 16) == SKIPPABLE_MAGIC;
}

/* Drops the frame in `start`, and reads what follows it. lz4 and zstd have the same such frames. */
must_check static struct error *skip_frame(struct input *in, struct buffer *start)
{
	u64 left = SKIPPABLE_HEADER_SIZE + (u64)load_u32(start->data + 4, HOST_IS_BIG_ENDIAN);
	struct error *err;

	while (left > start->size) {
		left -= start->size;
		start->size = 0;
		if ((err = input_read_up_to(in, start, MIN(left, READ_SIZE))))
			return err;
		if (!start->size)
			return error_new(ERROR_INPUT,
					 "the input is cut short: it ends in a skippable frame");
	}
	buffer_consume(start, left);
	return input_read_up_to(in, start, SKIPPABLE_HEADER_SIZE);
}

static const struct codec *find_codec(const struct buffer *start)
{
	const struct codec *const *codec = codecs;

	while (*codec && (start->size < CODEC_MAGIC_SIZE || !(*codec)->has_magic(start->data)))
		codec++;
	return *codec;
}

struct error *input_unwrap(struct input *in, struct buffer *start)
{
	const bool had_frames = is_skippable_frame(start);
	const struct codec *codec;
	struct unwrapper *u;
	struct error *err;

	while (is_skippable_frame(start))
		if ((err = skip_frame(in, start)))
			return err;
	if (!(codec = find_codec(start)))
		return had_frames ? error_new(ERROR_INPUT, "it starts like an lz4 or zstd file, "
							   "with a skippable frame, but no "
							   "compressed data follows") :
				    NULL;

	u = xzalloc(sizeof(*u));
	u->source = (struct input_source){ unwrap_read, unwrap_is_ready, unwrap_free };
	u->codec = codec;
	u->decoder = u->codec->decoder_new();
	buffer_reserve(&u->bytes, READ_SIZE);
	buffer_put(&u->bytes, start->data, start->size);
	u->undecoded = buffer_span(&u->bytes);
	input_interpose(in, &u->source, &u->wrapped);
	start->size = 0;
	return NULL;
}
