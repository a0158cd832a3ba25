/* File descriptors: whole reads and writes, whatever signals and short counts do. */
#pragma once

#include <stdio.h>
#include <sys/uio.h>

#include "base/error.h"

/* Closes `*fd` if it is open, and sets it to -1. Leaves errno alone. */
void close_fd(int *fd);

#define auto_close on_scope_exit(close_fd)

static inline void close_file(FILE **file)
{
	if (*file)
		fclose(*file);
}

#define auto_fclose on_scope_exit(close_file)

/* Moves the descriptor out of `slot`. */
static inline int take_fd(int *slot)
{
	int fd = *slot;

	*slot = -1;
	return fd;
}

/* Opens the same file for reading, with an offset of its own. Returns -1 and errno. */
int reopen(int fd);

/* Reads until `size` bytes or the end of the file. Returns the count, or -1 and errno. */
ssize_t read_at(int fd, void *data, size_t size, u64 offset);

/* Of a regular file. It moves the file's offset. */
u64 size_without_holes(int fd);

/* These return false and errno on failure. write_parts() uses up `parts`. */
must_check bool write_all(int fd, const void *data, size_t size);
must_check bool write_parts(int fd, struct iovec *parts, int count);
must_check bool write_at(int fd, const void *data, size_t size, u64 offset);

/* $TMPDIR, or its default. */
const char *temporary_directory(void);

/* Opens an unlinked file in $TMPDIR, for what cannot wait in memory. */
must_check struct error *open_spool(int *fd);

#define MEMORY_FILE_NAME "pd-tools"
/* An unnamed file in memory that holds `data`, or -1. */
int open_in_memory(const void *data, size_t size, mode_t mode);

/* Asks for a large pipe buffer, if `fd` is a pipe: fewer wake-ups, and slack for perf record. */
void widen_pipe(int fd);

/* Lifts the limit on open files as far as it goes. Returns the limit. */
u64 raise_file_limit(void);

/* Else a capture could get a closed stderr's number, and our messages. Using one still fails. */
void reserve_standard_descriptors(void);
