/* A text file, line by line, however it was saved. */
#pragma once

#include <stdio.h>

#include "base/buffer.h"

#define MAX_LINE_SIZE MIB
#define LINE_IS_TOO_LONG "a line past the limit of 1 MiB"

struct lines {
	FILE *file; /* NULL if it could not be opened */
	struct buffer read;
	size_t next;	  /* in that */
	bool is_too_long; /* the last one, which ends the reading */
	size_t number;	  /* of the last line read */
	bool has_nul;	  /* it holds a NUL, where it then ends */
};

/* Takes over `fd`, which may be -1. */
struct lines lines_open(int fd);
void lines_close(struct lines *lines);

#define auto_lines on_scope_exit(lines_close)

/* The next line, trimmed and valid until the next call; or NULL. */
char *lines_next(struct lines *lines);
