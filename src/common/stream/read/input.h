/* The bytes of a capture, from a file, a pipe or an input_source. */
#pragma once

#include <sys/stat.h>

#include "base/buffer.h"
#include "base/error.h"
#include "format/record.h"
#include "stream/splice.h"

/* A producer of bytes, such as a decompressor. Implementations embed it as their first member. */
struct input_source {
	/* Reads like input_read(). `*count` is 0 on entry. */
	must_check struct error *(*read)(struct input_source *source, void *data, size_t size,
					 size_t *count);
	/* This is NULL for a source that never blocks. */
	bool (*is_ready)(const struct input_source *source, int timeout_ms);
	void (*free)(struct input_source *source);
	u64 packed_size; /* The compressed bytes consumed so far, or 0. */
};

struct input {
	char *name; /* The name for messages. */
	int fd;
	struct input_source *source; /* What is read instead of `fd`, or NULL. */
	struct splicer *splicer;     /* What `fd` is read through, or NULL. */
	struct error *damage;	     /* The reason why `source` ended early. */
	struct stat identity;	     /* The status of the file that the user named. */
	bool is_stream;		     /* The input cannot seek. */
	u64 position;
	u64 packed_size; /* The compressed bytes read so far, or 0 if not compressed. */

	int payload_spool; /* The spool for a stream's large AUX payloads, or -1. */
	u64 payload_spool_size;

	/* These fields are valid only if the input can seek. */
	u64 origin; /* The file offset of position 0, which may wrap to below 0. */
	u64 size;
};

/* Opens `path`, or stdin if it is NULL or "-". */
must_check struct error *input_open(struct input *in, const char *path);
/* Takes over `fd`, which may be the -1 of a failed open. */
must_check struct error *input_adopt(struct input *in, int fd, const char *name);
void input_close(struct input *in);

/* Moves `in` to `old`, and makes `in` a stream that reads from `source`. */
void input_interpose(struct input *in, struct input_source *source, struct input *old);

/* Counts positions from `offset` on, as if nothing came before it. */
void input_start_at(struct input *in, u64 offset);

/* Reads what is there, waiting for at least one byte. `*count` is 0 at the end. */
must_check struct error *input_read(struct input *in, void *data, size_t size, size_t *count);

/* Appends to `out` until it holds `size` bytes, or the input ends. */
must_check struct error *input_read_up_to(struct input *in, struct buffer *out, size_t size);

/* Returns true if input_read() would not block, waiting up to `timeout_ms` for that. */
bool input_is_ready(const struct input *in, int timeout_ms);

/* Makes a stream seekable, by copying `consumed`, its last bytes read, and the rest to a spool. */
must_check struct error *input_spool(struct input *in, const struct buffer *consumed);

/*
 * Moves past the `size` bytes that follow `consumed`, or to the end of a shorter input. Unless
 * `place` is NULL, it is set to where `consumed` and those bytes can be read later.
 */
must_check struct error *input_skip_payload(struct input *in, struct span consumed, u64 size,
					    struct payload_place *place);

/* Fails if `size` unpacked bytes are implausibly many for the compressed bytes read. */
must_check struct error *input_check_expansion(const struct input *in, u64 size);

/*
 * If `start`, the input's first bytes, has a codec's magic number, makes `in` yield the
 * decompressed bytes from their beginning, and empties `start`.
 */
must_check struct error *input_unwrap(struct input *in, struct buffer *start);
