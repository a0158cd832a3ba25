#include "reader.h"

#include <errno.h>

#include "base/os/io.h"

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

static struct cursor next_bytes(const struct scanner *scanner, size_t size)
{
	return cursor_over(scanner->bytes.data + scanner->next, size, scanner->bytes.swap);
}

static void advance(struct scanner *scanner, size_t size)
{
	scanner->next += size;
	scanner->offset += size;
}

/* Goes on to the next LOAD, the one record that can be told by itself. Stays if there is none. */
static bool skip_damage(struct scanner *scanner)
{
	const u64 start = scanner->offset;

	for (advance(scanner, 1); have(scanner, JITDUMP_LOAD_SIZE + 1); advance(scanner, 1)) {
		if (jitdump_looks_like_load(next_bytes(scanner, JITDUMP_LOAD_SIZE + 1))) {
			scanner->nr_skips++;
			return true;
		}
		if (scanner->offset - start >= MAX_JITDUMP_RECORD_SIZE) {
			scanner->failure = "a record, or damage, past the limit of 64 MiB";
			break;
		}
	}
	scanner->offset = start;
	scanner->next = scanner->bytes.size = 0;
	return false;
}

bool scanner_next(struct scanner *scanner, struct jitdump_prefix *prefix, struct cursor *body)
{
	while (have(scanner, JITDUMP_PREFIX_SIZE)) {
		bool is_header, is_plausible;

		*body = next_bytes(scanner, JITDUMP_PREFIX_SIZE);
		*prefix = jitdump_prefix_decode(body);
		/* A forked child writes what its parent had buffered, even the header. */
		is_header = prefix->type == JITDUMP_MAGIC;
		if (is_header)
			prefix->size = JITDUMP_HEADER_SIZE;
		is_plausible = (is_header || prefix->type <= UINT16_MAX) &&
			       prefix->size >= JITDUMP_PREFIX_SIZE &&
			       prefix->size <= MAX_JITDUMP_RECORD_SIZE;

		if (is_plausible && have(scanner, prefix->size)) {
			*body = next_bytes(scanner, prefix->size);
			cursor_bytes(body, JITDUMP_PREFIX_SIZE);
			advance(scanner, prefix->size);
			if (!is_header)
				return true;
		} else if ((is_plausible && !scanner->is_complete) || !skip_damage(scanner)) {
			break;
		}
	}
	return false;
}

bool read_jitdump_header(int fd, struct jitdump_header *header)
{
	u8 head[JITDUMP_HEADER_SIZE];

	return read_at(fd, head, sizeof(head), 0) == sizeof(head) &&
	       jitdump_header_decode(head, header);
}
