#include "stream/write/packer.h"

#include "format/record.h"
#include "stream/codec/codec.h"

/* A chunk fits one COMPRESSED record even if it does not shrink. */
#define CHUNK_SIZE (60 * KIB)

/* perf reserves this many bytes for what one COMPRESSED record unpacks to. */
#define UNPACKED_SIZE (516 * KIB)

#define COMPRESSION_ZSTD 1

void packer_init(struct packer *packer, int level, bool swap)
{
	*packer = (struct packer){ level, zstd_codec.encoder_new(level), .record.swap = swap };
}

void packer_release(struct packer *packer)
{
	if (packer->zstd)
		zstd_codec.encoder_free(packer->zstd);
	buffer_release(&packer->plain);
	buffer_release(&packer->packed);
	buffer_release(&packer->record);
}

void packer_add(struct packer *packer, const u8 *record, size_t size, struct sink *sink)
{
	if (packer->plain.size + size > CHUNK_SIZE)
		packer_flush(packer, sink);
	buffer_put(&packer->plain, record, size);
}

/* The zstd frame is never ended, because perf expects one continuous stream. */
void packer_flush(struct packer *packer, struct sink *sink)
{
	const size_t room = MAX_RECORD_SIZE - RECORD_HEADER_SIZE;
	struct buffer *plain = &packer->plain, *packed = &packer->packed, *record = &packer->record;

	if (!plain->size)
		return;
	zstd_codec.encode(packer->zstd, buffer_span(plain), CODEC_FLUSH, packed);
	for (size_t at = 0; at < packed->size; at += room) {
		size_t start = record_begin(record, RECORD_COMPRESSED, 0);

		buffer_put(record, packed->data + at, MIN(room, packed->size - at));
		record_end(record, start);
	}
	sink_copy(sink, record->data, record->size);
	packer->plain_total += plain->size;
	packer->packed_total += record->size;
	plain->size = packed->size = record->size = 0;
}

void packer_put_feature(const struct packer *packer, struct buffer *out)
{
	buffer_put_u32(out, 0); /* The feature's version. */
	buffer_put_u32(out, COMPRESSION_ZSTD);
	buffer_put_u32(out, packer->level);
	buffer_put_u32(out, packer->plain_total / MAX(packer->packed_total, 1));
	buffer_put_u32(out, UNPACKED_SIZE);
}
