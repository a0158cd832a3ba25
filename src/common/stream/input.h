/* The bytes of a capture, from a file or down a pipe. */
#pragma once

#include <sys/stat.h>

#include "base/buffer.h"
#include "base/error.h"

struct input {
	char *name; /* for messages */
	int fd;
	struct stat identity; /* of what the user named */
	bool is_stream;	      /* it can only be read in order */
	u64 position;

	/* Unless it is a stream: */
	u64 origin; /* where the capture starts in the file */
	u64 size;
};

/* `path` is NULL or "-" for stdin. */
must_check struct error *input_open(struct input *in, const char *path);
void input_close(struct input *in);

/* Reads what is there, waiting for at least one byte. `*count` is 0 at the end. */
must_check struct error *input_read(struct input *in, void *data, size_t size, size_t *count);

/* Appends to `out` until it holds `size` bytes, or the input ends. */
must_check struct error *input_read_up_to(struct input *in, struct buffer *out, size_t size);

/* Would input_read() return within `timeout_ms`? */
bool input_is_ready(const struct input *in, int timeout_ms);

/* Makes a stream seekable, by copying `consumed` and all the rest to a spool. */
must_check struct error *input_spool(struct input *in, const struct buffer *consumed);
