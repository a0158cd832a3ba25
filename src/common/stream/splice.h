/*
 * Between two pipes, passes unchanged bytes on without copying them again.
 *
 * Before a read, tee(2) puts the input's pages into a pipe of our own as well. What
 * is then to be written from where that read left it goes by splice(2) instead.
 * Nothing here can fail: whatever it does not send is written as usual.
 */
#pragma once

#include "base/cursor.h"

struct splicer {
	int pipe[2], drain;
	size_t held;	    /* bytes in the pipe */
	struct span mirror; /* the memory that equals the first of them */
};

/* NULL unless both are pipes, and the system allows it. */
struct splicer *splicer_new(int from, int to);
void splicer_free(struct splicer *splicer);

/* As read(2). The bytes must stay as they are until the next call, or the last bypass_send(). */
ssize_t splicer_read(struct splicer *splicer, int fd, void *data, size_t size);

/* The part of `bytes` that is worth sending this way. It may be empty. */
struct span splicer_find(const struct splicer *splicer, struct span bytes);

/* Returns how many of the bytes that were found it has sent. */
size_t splicer_send(struct splicer *splicer, int fd, struct span found);
