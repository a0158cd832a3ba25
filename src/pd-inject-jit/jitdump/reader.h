/* Reads a jitdump's records in order, from a file that may still be growing. */
#pragma once

#include "base/buffer.h"
#include "format.h"

struct scanner {
	int fd;
	u64 offset;	     /* of the next record */
	bool is_complete;    /* nothing more will be written */
	u64 nr_skips;	     /* over what is no record */
	const char *failure; /* why nothing more can ever be read */
	struct buffer bytes;
	size_t next; /* in `bytes` */
};

static inline struct scanner scanner_at(int fd, const struct jitdump_header *header, u64 offset)
{
	return (struct scanner){ fd, offset, .bytes.swap = header->swap };
}

void scanner_release(struct scanner *scanner);

#define auto_scanner on_scope_exit(scanner_release)

/* False if no whole record is there. `body` is valid until the next call. */
bool scanner_next(struct scanner *scanner, struct jitdump_prefix *prefix, struct cursor *body);

/* False if the file does not start with a whole jitdump header. */
bool read_jitdump_header(int fd, struct jitdump_header *header);
