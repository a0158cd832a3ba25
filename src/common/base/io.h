/* File descriptors: whole reads and writes, whatever signals and short counts do. */
#pragma once

#include <sys/uio.h>

#include "base/error.h"

/* Closes `*fd` if it is open, and sets it to -1. Leaves errno alone. */
void close_fd(int *fd);

#define auto_close on_scope_exit(close_fd)

/* Moves the descriptor out of `slot`. */
static inline int take_fd(int *slot)
{
	int fd = *slot;

	*slot = -1;
	return fd;
}

/* Reads until `size` bytes or the end of the file. Returns the count, or -1 and errno. */
ssize_t read_at(int fd, void *data, size_t size, u64 offset);

/* These return false and errno on failure. write_parts() uses up `parts`. */
must_check bool write_all(int fd, const void *data, size_t size);
must_check bool write_parts(int fd, struct iovec *parts, int count);
must_check bool write_at(int fd, const void *data, size_t size, u64 offset);

/* Opens an unlinked file in $TMPDIR, for what cannot wait in memory. */
must_check struct error *open_spool(int *fd);

/* Asks for a large pipe buffer, if `fd` is a pipe: fewer wake-ups, and slack for perf record. */
void widen_pipe(int fd);

/* Lifts the limit on open files as far as it goes. Returns the limit. */
u64 raise_file_limit(void);
