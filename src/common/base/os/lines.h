/* Reads a text file by lines, which may end in LF, CR LF or CR. */
#pragma once

#include <stdio.h>

#include "base/buffer.h"

#define MAX_LINE_SIZE MIB
#define LINE_IS_TOO_LONG "a line past the limit of 1 MiB"

struct lines {
	FILE *file; /* This is NULL if there is nothing to read but `text`. */
	struct buffer text;
	size_t next;	  /* The offset of the next line in `text`. */
	bool is_plain;	  /* There is no CR and no NUL in `text`. */
	bool is_too_long; /* A line was too long, which ends the reading. */
	size_t number;	  /* The number of the last line read. */
	size_t length;	  /* The length of the last line read, once trimmed. */
	bool has_nul;	  /* The last line read is cut short by a NUL. */
};

/* Takes over `fd`, which may be -1. */
struct lines lines_open(int fd);

/* Copies the lines that both start and end within the `size` bytes of `text` from `offset` on. */
struct lines lines_within(struct span text, size_t offset, size_t size);
void lines_close(struct lines *lines);

#define auto_lines on_scope_exit(lines_close)

/* Returns the next line, trimmed and valid until the next call, or NULL. */
char *lines_next(struct lines *lines);
