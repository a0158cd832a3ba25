/*
 * Passes unchanged bytes from an input pipe to an output pipe without a second copy. Before each
 * read, tee(2) duplicates the input into our own pipe. Bytes that are later written straight from
 * the read buffer go from that pipe by splice(2). If a call fails, the caller writes as usual.
 */
#pragma once

#include "base/cursor.h"

struct splicer {
	int pipe[2], dev_null;
	size_t held;	    /* The number of bytes in `pipe`. */
	struct span mirror; /* The part of the read buffer that equals the first bytes in `pipe`. */
};

/* Returns NULL unless both descriptors are pipes and the system allows splicing. */
struct splicer *splicer_new(int from, int to);
void splicer_free(struct splicer *splicer);

/* Reads like read(2). `data` must not change before the last splicer_send() of its bytes. */
ssize_t splicer_read(struct splicer *splicer, int fd, void *data, size_t size);

/* Returns the part of `bytes` that is worth splicing, which may be empty. */
struct span splicer_find(const struct splicer *splicer, struct span bytes);

/* Splices a span from splicer_find() to `fd`, and returns how many bytes were sent. */
size_t splicer_send(struct splicer *splicer, int fd, struct span found);
