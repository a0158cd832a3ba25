#include "reader.h"

#include <errno.h>

#include "base/os/io.h"

#define READ_SIZE (256 * KIB)

void jitdump_reader_release(struct jitdump_reader *reader)
{
	buffer_release(&reader->bytes);
}

static bool ensure_buffered(struct jitdump_reader *reader, size_t size)
{
	struct buffer *bytes = &reader->bytes;

	while (bytes->size - reader->next < size) {
		ssize_t count;

		buffer_consume(bytes, reader->next);
		reader->next = 0;
		count = read_at(reader->fd, buffer_reserve(bytes, READ_SIZE), READ_SIZE,
				reader->offset + bytes->size);
		if (count < 0)
			reader->failure = strerror(errno);
		if (count <= 0)
			return false;
		bytes->size += count;
	}
	return true;
}

static struct cursor next_bytes(const struct jitdump_reader *reader, size_t size)
{
	return cursor_over(reader->bytes.data + reader->next, size, reader->bytes.swap);
}

static void advance(struct jitdump_reader *reader, size_t size)
{
	reader->next += size;
	reader->offset += size;
}

/* Skips to the next LOAD, the only record that can be recognized, or returns false. */
static bool skip_damage(struct jitdump_reader *reader)
{
	const u64 start = reader->offset;

	for (advance(reader, 1); ensure_buffered(reader, JITDUMP_LOAD_SIZE + 1);
	     advance(reader, 1)) {
		if (jitdump_looks_like_load(next_bytes(reader, JITDUMP_LOAD_SIZE + 1))) {
			reader->nr_skips++;
			return true;
		}
		if (reader->offset - start >= MAX_JITDUMP_RECORD_SIZE) {
			reader->failure = "a record, or damage, past the limit of 64 MiB";
			break;
		}
	}
	reader->offset = start;
	reader->next = reader->bytes.size = 0;
	return false;
}

bool jitdump_reader_next(struct jitdump_reader *reader, struct jitdump_prefix *prefix,
			 struct cursor *body)
{
	while (ensure_buffered(reader, JITDUMP_PREFIX_SIZE)) {
		bool is_header, is_plausible;

		*body = next_bytes(reader, JITDUMP_PREFIX_SIZE);
		*prefix = jitdump_prefix_decode(body);
		/* A forked child writes what its parent had buffered, even the header. */
		is_header = prefix->type == JITDUMP_MAGIC;
		if (is_header)
			prefix->size = JITDUMP_HEADER_SIZE;
		is_plausible = (is_header || prefix->type <= UINT16_MAX) &&
			       prefix->size >= JITDUMP_PREFIX_SIZE &&
			       prefix->size <= MAX_JITDUMP_RECORD_SIZE;

		if (is_plausible && ensure_buffered(reader, prefix->size)) {
			*body = next_bytes(reader, prefix->size);
			cursor_bytes(body, JITDUMP_PREFIX_SIZE);
			advance(reader, prefix->size);
			if (!is_header)
				return true;
		} else if (reader->failure || (is_plausible && !reader->is_complete) ||
			   !skip_damage(reader)) {
			break;
		}
	}
	return false;
}

bool read_jitdump_header(int fd, struct jitdump_header *header)
{
	u8 head[JITDUMP_HEADER_SIZE];
	const ssize_t count = read_at(fd, head, sizeof(head), 0);

	if (count >= 0)
		errno = 0;
	return count == sizeof(head) && jitdump_header_decode(head, header);
}
