/*
 * Queues of bytes that share one temporary file. The file is divided into blocks, and a block that
 * has been read is used again. So the file is only as large as what waits at one time, and its
 * pages stay in the page cache.
 */
#pragma once

#include "base/buffer.h"
#include "base/error.h"

struct order_spool {
	int fd; /* The owner opens the file. */
	u64 size;
	struct buffer free_blocks; /* The u64 offset of each. */
};

/* A zeroed queue is empty. */
struct spooled_bytes {
	u64 nr_taken, nr_added;
	struct buffer blocks; /* The u64 offset of each block that the queue has had, in order. */
};

static inline u64 spooled_size(const struct spooled_bytes *queue)
{
	return queue->nr_added - queue->nr_taken;
}

void order_spool_release(struct order_spool *spool);

/* After a failure of either function, the queue holds the same bytes as before. */
must_check struct error *order_spool_add(struct order_spool *spool, struct spooled_bytes *queue,
					 struct span bytes);
must_check struct error *order_spool_take(struct order_spool *spool, struct spooled_bytes *queue,
					  u8 *bytes, size_t size);

/* Frees a queue, and gives its blocks back. */
void order_spool_drop(struct order_spool *spool, struct spooled_bytes *queue);
