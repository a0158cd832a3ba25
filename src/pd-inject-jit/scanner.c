#include "scanner.h"

#include <errno.h>

#include "base/io.h"

#define READ_SIZE (256 * KIB)

void scanner_release(struct scanner *scanner)
{
	buffer_release(&scanner->bytes);
}

/* Sees to it that `size` bytes of the next record are in memory. */
static bool have(struct scanner *scanner, size_t size)
{
	struct buffer *bytes = &scanner->bytes;

	while (bytes->size - scanner->next < size) {
		ssize_t count;

		buffer_consume(bytes, scanner->next);
		scanner->next = 0;
		count = read_at(scanner->fd, buffer_reserve(bytes, READ_SIZE), READ_SIZE,
				scanner->offset + bytes->size);
		if (count < 0)
			scanner->failure = strerror(errno);
		if (count <= 0)
			return false;
		bytes->size += count;
	}
	return true;
}

bool scanner_next(struct scanner *scanner, struct jitdump_prefix *prefix, struct cursor *body)
{
	const bool swap = scanner->bytes.swap;

	do {
		if (!have(scanner, JITDUMP_PREFIX_SIZE))
			return false;
		*body = cursor_over(scanner->bytes.data + scanner->next, JITDUMP_PREFIX_SIZE, swap);
		*prefix = jitdump_prefix_decode(body);
		/* A child that was forked with the header still in its buffer writes it again. */
		if (prefix->type == JITDUMP_MAGIC)
			prefix->size = load_u32(scanner->bytes.data + scanner->next + 8, swap);
		if (prefix->size < JITDUMP_PREFIX_SIZE || prefix->size > MAX_JITDUMP_RECORD_SIZE) {
			scanner->failure =
				"a record's size is impossible, or past the limit of 64 MiB";
			return false;
		}
		if (!have(scanner, prefix->size))
			return false;
		*body = cursor_over(scanner->bytes.data + scanner->next + JITDUMP_PREFIX_SIZE,
				    prefix->size - JITDUMP_PREFIX_SIZE, swap);
		scanner->next += prefix->size;
		scanner->offset += prefix->size;
	} while (prefix->type == JITDUMP_MAGIC);
	return true;
}

bool read_jitdump_header(int fd, struct jitdump_header *header)
{
	u8 head[JITDUMP_HEADER_SIZE];

	return read_at(fd, head, sizeof(head), 0) == sizeof(head) &&
	       jitdump_header_decode(head, header);
}
