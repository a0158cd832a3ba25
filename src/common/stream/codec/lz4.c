#include <lz4frame.h>

#include "base/alloc.h"
#include "stream/codec/codec.h"

struct lz4_encoder {
	LZ4F_cctx *context;
	LZ4F_preferences_t preferences;
	bool has_begun;
};

static bool has_magic(const u8 *start)
{
	return !memcmp(start, "\x04\x22\x4d\x18", CODEC_MAGIC_SIZE);
}

static size_t checked(size_t result)
{
	if (LZ4F_isError(result))
		out_of_memory();
	return result;
}

static void *decoder_new(void)
{
	LZ4F_dctx *context;

	checked(LZ4F_createDecompressionContext(&context, LZ4F_VERSION));
	return context;
}

static void decoder_free(void *context)
{
	LZ4F_freeDecompressionContext(context);
}

static const char *decode(void *context, struct decoding *step)
{
	size_t used = step->in.size, produced = step->room;
	size_t result = LZ4F_decompress(context, step->out, &produced, step->in.data, &used, NULL);

	decoding_advance(step, used, produced);
	step->at_boundary = !result;
	/* liblz4 does not export its error codes, so compare the name. */
	if (LZ4F_isError(result) && !strcmp(LZ4F_getErrorName(result), "ERROR_allocation_failed"))
		out_of_memory();
	return LZ4F_isError(result) ? LZ4F_getErrorName(result) : NULL;
}

static void *encoder_new(int level)
{
	struct lz4_encoder *encoder = xzalloc(sizeof(*encoder));

	encoder->preferences.compressionLevel = level;
	encoder->preferences.frameInfo.contentChecksumFlag = LZ4F_contentChecksumEnabled;
	checked(LZ4F_createCompressionContext(&encoder->context, LZ4F_VERSION));
	return encoder;
}

static void encoder_free(void *encoder)
{
	LZ4F_freeCompressionContext(((struct lz4_encoder *)encoder)->context);
	free(encoder);
}

static void encode(void *state, struct span in, enum codec_flush flush, struct buffer *out)
{
	struct lz4_encoder *encoder = state;
	LZ4F_cctx *context = encoder->context;
	size_t room = LZ4F_compressBound(in.size, &encoder->preferences);

	if (!encoder->has_begun)
		out->size += checked(LZ4F_compressBegin(context, buffer_reserve(out, room), room,
							&encoder->preferences));
	encoder->has_begun = true;
	if (in.size)
		out->size += checked(LZ4F_compressUpdate(context, buffer_reserve(out, room), room,
							 in.data, in.size, NULL));
	if (flush == CODEC_FLUSH)
		out->size += checked(LZ4F_flush(context, buffer_reserve(out, room), room, NULL));
	if (flush == CODEC_END)
		out->size +=
			checked(LZ4F_compressEnd(context, buffer_reserve(out, room), room, NULL));
}

const struct codec lz4_codec = {
	"lz4", has_magic, decoder_new, decoder_free, decode, encoder_new, encoder_free, encode,
};
