#include "stream/order_spool.h"

#include <errno.h>

#include "base/os/io.h"

#define BLOCK_SIZE (128 * KIB)

void order_spool_release(struct order_spool *spool)
{
	close_fd(&spool->fd);
	buffer_release(&spool->free_blocks);
}

static size_t nr_blocks(const struct spooled_bytes *queue)
{
	return queue->blocks.size / sizeof(u64);
}

/* Turns a position in the queue into an offset in the file. */
static u64 offset_of(const struct spooled_bytes *queue, u64 position)
{
	return load_u64(queue->blocks.data + position / BLOCK_SIZE * sizeof(u64), false) +
	       position % BLOCK_SIZE;
}

static size_t left_in_block(u64 position, u64 end)
{
	return MIN(BLOCK_SIZE - position % BLOCK_SIZE, end - position);
}

static u64 allocate_block(struct order_spool *spool)
{
	struct buffer *unused = &spool->free_blocks;

	if (!unused->size)
		return (spool->size += BLOCK_SIZE) - BLOCK_SIZE;
	unused->size -= sizeof(u64);
	return load_u64(unused->data + unused->size, false);
}

/* Frees the blocks from the first that was not wholly taken, up to the one at `end`. */
static void free_blocks(struct order_spool *spool, const struct spooled_bytes *queue, size_t end)
{
	for (size_t block = queue->nr_taken / BLOCK_SIZE; block < end; block++)
		buffer_put_u64(&spool->free_blocks, offset_of(queue, (u64)block * BLOCK_SIZE));
}

struct error *order_spool_add(struct order_spool *spool, struct spooled_bytes *queue,
			      struct span bytes)
{
	const u64 start = queue->nr_added, end = start + bytes.size;

	for (u64 at = start; at < end; at += left_in_block(at, end)) {
		if (at / BLOCK_SIZE == nr_blocks(queue))
			buffer_put_u64(&queue->blocks, allocate_block(spool));
		if (!write_at(spool->fd, bytes.data + (at - start), left_in_block(at, end),
			      offset_of(queue, at)))
			return error_errno("cannot write " SPOOL_NAME);
	}
	queue->nr_added = end;
	return NULL;
}

struct error *order_spool_take(struct order_spool *spool, struct spooled_bytes *queue, u8 *bytes,
			       size_t size)
{
	const u64 start = queue->nr_taken, end = start + size;

	errno = ENODATA;
	for (u64 at = start; at < end; at += left_in_block(at, end))
		if (read_at(spool->fd, bytes + (at - start), left_in_block(at, end),
			    offset_of(queue, at)) != (ssize_t)left_in_block(at, end))
			return error_errno("cannot read a temporary file");
	free_blocks(spool, queue, end / BLOCK_SIZE);
	queue->nr_taken = end;
	return NULL;
}

void order_spool_drop(struct order_spool *spool, struct spooled_bytes *queue)
{
	free_blocks(spool, queue, nr_blocks(queue));
	buffer_release(&queue->blocks);
}
