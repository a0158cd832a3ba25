/* Reads a jitdump's records in order, from a file that may still be growing. */
#pragma once

#include "base/buffer.h"
#include "format.h"

struct jitdump_reader {
	int fd;
	u64 offset; /* The file offset of the next record. */
	bool is_complete;
	u64 nr_skips;	     /* The damaged stretches skipped. */
	const char *failure; /* Why reading cannot go on, or NULL. */
	struct buffer bytes;
	size_t next; /* The next record's offset in `bytes`. */
};

static inline struct jitdump_reader jitdump_reader_at(int fd, const struct jitdump_header *header,
						      u64 offset, bool is_complete)
{
	return (struct jitdump_reader){ fd, offset, is_complete, .bytes.swap = header->swap };
}

void jitdump_reader_release(struct jitdump_reader *reader);

#define auto_jitdump_reader on_scope_exit(jitdump_reader_release)

/* Returns false if no whole record is left. `body` is valid until the next call. */
bool jitdump_reader_next(struct jitdump_reader *reader, struct jitdump_prefix *prefix,
			 struct cursor *body);

/* Returns false if there is no valid header. errno is then 0, unless the read itself failed. */
bool read_jitdump_header(int fd, struct jitdump_header *header);
