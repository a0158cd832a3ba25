#include <zstd.h>
#include <zstd_errors.h>

#include "base/alloc.h"
#include "stream/codec/codec.h"

static bool has_magic(const u8 *start)
{
	return load_u32(start, HOST_IS_BIG_ENDIAN) == ZSTD_MAGICNUMBER;
}

static void *decoder_new(void)
{
	return allocated(ZSTD_createDCtx());
}

static void decoder_free(void *context)
{
	ZSTD_freeDCtx(context);
}

static const char *decode(void *context, struct decoding *step)
{
	ZSTD_inBuffer in = { step->in.data, step->in.size };
	ZSTD_outBuffer out = { step->out, step->room };
	size_t result = ZSTD_decompressStream(context, &out, &in);

	decoding_advance(step, in.pos, out.pos);
	step->at_boundary = !result;
	if (ZSTD_getErrorCode(result) == ZSTD_error_memory_allocation)
		out_of_memory();
	if (ZSTD_getErrorCode(result) == ZSTD_error_frameParameter_windowTooLarge)
		return "a window past the limit of 128 MiB; pipe the file through zstdcat --long=31";
	return ZSTD_isError(result) ? ZSTD_getErrorName(result) : NULL;
}

static void *encoder_new(int level)
{
	ZSTD_CCtx *context = allocated(ZSTD_createCCtx());

	ZSTD_CCtx_setParameter(context, ZSTD_c_compressionLevel, level);
	ZSTD_CCtx_setParameter(context, ZSTD_c_checksumFlag, 1);
	return context;
}

static void encoder_free(void *context)
{
	ZSTD_freeCCtx(context);
}

static void encode(void *context, struct span bytes, enum codec_flush flush, struct buffer *out)
{
	static const ZSTD_EndDirective modes[] = { ZSTD_e_continue, ZSTD_e_flush, ZSTD_e_end };
	ZSTD_inBuffer in = { bytes.data, bytes.size };
	size_t unflushed;

	do {
		ZSTD_outBuffer room = { buffer_reserve(out, ZSTD_CStreamOutSize()),
					ZSTD_CStreamOutSize() };

		unflushed = ZSTD_compressStream2(context, &room, &in, modes[flush]);
		if (ZSTD_isError(unflushed))
			out_of_memory();
		out->size += room.pos;
	} while (in.pos < in.size || (unflushed && flush != CODEC_MORE));
}

const struct codec zstd_codec = {
	"zstd", has_magic, decoder_new, decoder_free, decode, encoder_new, encoder_free, encode,
};
