/*
 * Supplies libarchive with the bytes of a tar file. gzip is unpacked here, because libarchive does
 * not verify its checksum, and a damaged symbol table would give wrong names.
 */
#pragma once

#include "stream/codec/codec.h"

struct tar_input {
	int fd;
	u64 nr_read;	     /* The bytes that have been read from the file. */
	bool is_at_end;	     /* More bytes were asked for than the file has. */
	struct error *error; /* Why tar_input_next() failed. */

	u8 *raw, *unpacked;
	void *gzip; /* NULL unless the file is compressed with gzip. */
	struct decoding step;
};

/* `input` must be zeroed. It must be closed even if this fails. */
must_check struct error *tar_input_open(struct tar_input *input, const char *path);
void tar_input_close(struct tar_input *input);

/* Points `*data` to the next bytes, and returns their number, 0 at the end, or -1 on failure. */
ssize_t tar_input_next(struct tar_input *input, const void **data);
