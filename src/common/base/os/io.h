/* Helpers for file descriptors. Reads and writes resume after signals and short counts. */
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

static inline int take_fd(int *slot)
{
	int fd = *slot;

	*slot = -1;
	return fd;
}

/* Opens the file behind `fd` again, for reading. Returns -1 and errno on failure. */
int reopen(int fd);

/* Reads until `size` bytes or the end of the file. Returns the count, or -1 and errno. */
ssize_t read_at(int fd, void *data, size_t size, u64 offset);

/* Returns a regular file's size less its holes. Moves the file offset. */
u64 size_without_holes(int fd);

/* The writes return false and errno on failure. write_parts() modifies `parts`. */
must_check bool write_all(int fd, const void *data, size_t size);
must_check bool write_parts(int fd, struct iovec *parts, int count);
must_check bool write_at(int fd, const void *data, size_t size, u64 offset);

/* Copies a range between regular files, skipping holes. Stops early at the end of `from`. */
must_check bool copy_range(int to, u64 to_offset, int from, u64 from_offset, u64 size);

/* Returns $TMPDIR, or "/tmp". */
const char *temporary_directory(void);

/* Opens a spool: an unlinked file in $TMPDIR, for data too large for memory. */
must_check struct error *open_spool(int *fd);

/* What a message calls a spool that cannot be written. */
#define SPOOL_NAME "a temporary file (set TMPDIR to use another directory)"

#define MEMORY_FILE_NAME "pd-tools"
/* Returns a memfd that holds `data`, or -1. */
int open_in_memory(const void *data, size_t size, mode_t mode);

/* Enlarges a pipe's buffer, so that there are fewer wake-ups and perf record blocks less. */
void widen_pipe(int fd);

/* Lifts the limit on open files as far as it goes. Returns the limit. */
u64 raise_file_limit(void);

/*
 * Fills any closed descriptor from 0 to 2 with one that fails when used. Otherwise an output could
 * be opened as descriptor 2 and receive our messages.
 */
void reserve_standard_descriptors(void);
