/* The bytes of a capture: from a file, down a pipe, or from a source that makes them. */
#pragma once

#include <sys/stat.h>

#include "base/buffer.h"
#include "base/error.h"
#include "stream/splice.h"

/* Makes bytes that no descriptor gives. Implementations start with one of these. */
struct source {
	/* As input_read(); `*count` starts at 0. */
	must_check struct error *(*read)(struct source *source, void *data, size_t size,
					 size_t *count);
	bool (*is_ready)(const struct source *source, int timeout_ms);
	void (*free)(struct source *source);
	u64 packed_size; /* of what it has unpacked so far, if that is what it does */
};

struct input {
	char *name; /* for messages */
	int fd;
	struct source *source;	 /* instead of `fd` */
	struct splicer *splicer; /* if set, `fd` is read through it */
	struct error *damage;	 /* why the source ended early */
	struct stat identity;	 /* of what the user named */
	bool is_stream;		 /* it can only be read in order */
	u64 position;
	u64 packed_size; /* how many of the user's bytes gave all so far; 0 if not compressed */

	/* Unless it is a stream: */
	u64 origin; /* where the capture starts in the file */
	u64 size;
};

/* `path` is NULL or "-" for stdin. */
must_check struct error *input_open(struct input *in, const char *path);
/* Takes over `fd`, which may be the -1 of a failed open. */
must_check struct error *input_adopt(struct input *in, int fd, const char *name);
void input_close(struct input *in);

/* Makes `in` a stream that reads from `source`, and moves what it was to `old`. */
void input_interpose(struct input *in, struct source *source, struct input *old);

/* Counts positions from `offset` on, as if nothing came before it. */
void input_start_at(struct input *in, u64 offset);

/* Reads what is there, waiting for at least one byte. `*count` is 0 at the end. */
must_check struct error *input_read(struct input *in, void *data, size_t size, size_t *count);

/* Appends to `out` until it holds `size` bytes, or the input ends. */
must_check struct error *input_read_up_to(struct input *in, struct buffer *out, size_t size);

/* Would input_read() return within `timeout_ms`? */
bool input_is_ready(const struct input *in, int timeout_ms);

/* Makes a stream seekable, by copying `consumed` and all the rest to a spool. */
must_check struct error *input_spool(struct input *in, const struct buffer *consumed);

/* Fails if what has been read cannot honestly have unpacked to `size` bytes. */
must_check struct error *input_check_expansion(const struct input *in, u64 size);
