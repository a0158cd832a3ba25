/* The compression libraries, behind one interface. */
#pragma once

#include "base/buffer.h"

#define CODEC_NAMES "gzip|lz4|zstd"
#define CODEC_MAGIC_SIZE 4

enum codec_flush {
	CODEC_MORE,  /* more is to come */
	CODEC_FLUSH, /* make all so far decodable */
	CODEC_END,
};

struct decoding {
	struct span in; /* advanced past what was used */
	u8 *out;
	size_t room, produced;
	bool at_boundary; /* the stream may end here */
};

struct codec {
	const char *name;
	bool (*has_magic)(const u8 *start);

	void *(*decoder_new)(void);
	void (*decoder_free)(void *decoder);
	/* Takes a step, over any number of concatenated streams. Returns NULL or a cause. */
	const char *(*decode)(void *decoder, struct decoding *step);

	/* Level 0 is the library's default. */
	void *(*encoder_new)(int level);
	void (*encoder_free)(void *encoder);
	/* Takes all of `in` and appends to `out`. Only memory can fail. */
	void (*encode)(void *encoder, struct span in, enum codec_flush flush, struct buffer *out);
};

extern const struct codec gzip_codec, lz4_codec, zstd_codec;

/* In the order of CODEC_NAMES, then NULL. */
extern const struct codec *const codecs[];

static inline void decoding_advance(struct decoding *step, size_t used, size_t produced)
{
	step->in = (struct span){ step->in.data + used, step->in.size - used };
	step->produced = produced;
}
