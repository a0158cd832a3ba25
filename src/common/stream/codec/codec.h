/* The compression libraries, behind one interface. */
#pragma once

#include "base/buffer.h"

#define CODEC_NAMES "gzip|lz4|zstd"
#define CODEC_MAGIC_SIZE 4

enum codec_flush {
	CODEC_MORE,  /* More input is to come. */
	CODEC_FLUSH, /* Make all the output so far decodable. */
	CODEC_END,
};

struct decoding {
	struct span in; /* The input; decode() advances it past what it used. */
	u8 *out;
	size_t room, produced;
	bool at_boundary; /* The compressed stream may validly end here. */
};

struct codec {
	const char *name;
	bool (*has_magic)(const u8 *start);

	void *(*decoder_new)(void);
	void (*decoder_free)(void *decoder);
	/* Decodes some input, across concatenated streams. Returns NULL, or why it failed. */
	const char *(*decode)(void *decoder, struct decoding *step);

	/* Level 0 is the library's default. */
	void *(*encoder_new)(int level);
	void (*encoder_free)(void *encoder);
	/* Compresses all of `in` and appends the result to `out`. */
	void (*encode)(void *encoder, struct span in, enum codec_flush flush, struct buffer *out);
};

extern const struct codec gzip_codec, lz4_codec, zstd_codec;

/* The codecs, in the order of CODEC_NAMES and ending with NULL. */
extern const struct codec *const codecs[];

static inline void decoding_advance(struct decoding *step, size_t used, size_t produced)
{
	step->in = (struct span){ step->in.data + used, step->in.size - used };
	step->produced = produced;
}
