/* Where a result goes: stdout, a device, or a file that appears only when it is whole. */
#pragma once

#include <sys/stat.h>

#include "base/error.h"

struct output {
	char *name; /* for messages */
	int fd;
	bool is_seekable;	     /* a regular file, written from its start */
	char *path, *temporary_path; /* NULL if written directly */
};

/*
 * `path` is NULL or "-" for stdout. `input` is what must not be overwritten, or
 * NULL. Whatever this returns, output_close() follows.
 */
must_check struct error *output_open(struct output *out, const char *path,
				     const struct stat *input);

/* Closes the output and gives a file its name. */
must_check struct error *output_commit(struct output *out);

/* Likewise for what was saved of a failed run, but as FILE.partial. Updates out->name. */
must_check struct error *output_commit_partial(struct output *out, const struct stat *input);

/* Removes a file that was not committed. */
void output_close(struct output *out);
