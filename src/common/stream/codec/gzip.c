#define ZLIB_CONST
#include <zlib.h>

#include "base/alloc.h"
#include "stream/codec/codec.h"

/* Adding 16 to the largest window size selects gzip's header and trailer. */
#define GZIP_WINDOW_BITS (MAX_WBITS + 16)
#define MEMORY_LEVEL 8

/* Each call's size is limited, because zlib counts in 32 bits. */
#define MAX_STEP (256 * KIB)

static bool has_magic(const u8 *start)
{
	return start[0] == 0x1f && start[1] == 0x8b;
}

static void *decoder_new(void)
{
	z_stream *z = xzalloc(sizeof(*z));

	if (inflateInit2(z, GZIP_WINDOW_BITS) != Z_OK)
		out_of_memory();
	return z;
}

static void decoder_free(void *z)
{
	inflateEnd(z);
	free(z);
}

static const char *decode(void *decoder, struct decoding *step)
{
	z_stream *z = decoder;
	int result;

	z->next_in = step->in.data;
	z->avail_in = MIN(step->in.size, MAX_STEP);
	z->next_out = step->out;
	z->avail_out = MIN(step->room, MAX_STEP);
	result = inflate(z, Z_NO_FLUSH);
	decoding_advance(step, z->next_in - step->in.data, z->next_out - step->out);
	step->at_boundary = result == Z_STREAM_END;
	if (result == Z_STREAM_END)
		result = inflateReset(z);
	if (result == Z_MEM_ERROR)
		out_of_memory();
	if (result == Z_OK || result == Z_BUF_ERROR)
		return NULL;
	return z->msg ? z->msg : zError(result);
}

static void *encoder_new(int level)
{
	z_stream *z = xzalloc(sizeof(*z));

	if (deflateInit2(z, level ? level : Z_DEFAULT_COMPRESSION, Z_DEFLATED, GZIP_WINDOW_BITS,
			 MEMORY_LEVEL, Z_DEFAULT_STRATEGY) != Z_OK)
		out_of_memory();
	return z;
}

static void encoder_free(void *z)
{
	deflateEnd(z);
	free(z);
}

static void encode(void *encoder, struct span in, enum codec_flush flush, struct buffer *out)
{
	static const int modes[] = { Z_NO_FLUSH, Z_SYNC_FLUSH, Z_FINISH };
	z_stream *z = encoder;

	z->next_in = in.data;
	do {
		size_t offered = z->avail_in = MIN(in.size, MAX_STEP);

		z->next_out = buffer_reserve(out, MAX_STEP);
		z->avail_out = MAX_STEP;
		deflate(z, offered == in.size ? modes[flush] : Z_NO_FLUSH);
		in.size -= offered - z->avail_in;
		out->size += MAX_STEP - z->avail_out;
	} while (in.size || !z->avail_out);
}

const struct codec gzip_codec = {
	"gzip", has_magic, decoder_new, decoder_free, decode, encoder_new, encoder_free, encode,
};
