/* Compresses records as perf record -z does, into COMPRESSED records, which old perfs read too. */
#pragma once

#include "stream/write/sink.h"

#define MAX_ZSTD_LEVEL 22

/* A zeroed packer means that compression is off. */
struct packer {
	int level;
	void *zstd;
	struct buffer plain, packed, record;
	u64 plain_total, packed_total;
};

void packer_init(struct packer *packer, int level, bool swap);
void packer_release(struct packer *packer);

void packer_add(struct packer *packer, const u8 *record, size_t size, struct sink *sink);

/* Writes the records added so far, so that an uncompressed record can follow them. */
void packer_flush(struct packer *packer, struct sink *sink);

/* Puts the COMPRESSED feature, without which perf does not unpack. */
void packer_put_feature(const struct packer *packer, struct buffer *out);
