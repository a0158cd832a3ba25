/*
 * The header as it is stored in file mode (perf.data-file-format.txt). We write:
 *
 *	fixed header, ids, attrs, event types | data | feature table, features
 */
#pragma once

#include "format/header/header.h"

#define FILE_HEADER_SIZE 104

/* A section is stored as a u64 offset and a u64 size. */
#define SECTION_SIZE 16

struct section {
	u64 offset, size;
};

struct file_header {
	u64 attr_slot_size; /* The size of an attr plus the section that locates its ids. */
	struct section attrs, data, event_types;
	bool has_feature[NR_FEATURES];
};

struct section section_decode(struct cursor *c);

/* Decodes the fixed header. `c` must be at the start of the file. */
void file_header_decode(struct cursor *c, struct file_header *file);
void file_header_put(const struct file_header *file, struct buffer *out);

/* These functions put sections that will start at `offset` in the file, and update `file`. */
void file_header_put_events(struct file_header *file, const struct header *header, u64 offset,
			    struct buffer *out);
void file_header_put_features(struct file_header *file, const struct header *header, u64 offset,
			      struct buffer *out);
