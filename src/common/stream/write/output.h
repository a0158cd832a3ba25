/* Where a result goes: stdout, a device, or a file that appears only when it is whole. */
#pragma once

#include <sys/stat.h>

#include "base/error.h"

/* The files that are being read, which a run must not destroy. */
struct protected_files {
	struct stat *list;
	size_t count;
};

struct output {
	struct protected_files inputs;
	char *name; /* for messages */
	int fd;
	bool is_seekable;	     /* a regular file, written from its start */
	char *path, *temporary_path; /* NULL if written directly */
};

/* `path` is NULL or "-" for stdout. Whatever this returns, output_close() follows. */
must_check struct error *output_open(struct output *out, const char *path,
				     struct protected_files inputs);

/* Would writing one of the two destroy the other? */
bool outputs_collide(const struct output *a, const struct output *b);

/* Does it stand for one of these files? */
bool output_is_among(const struct output *out, struct protected_files files);

/* Closes the output and gives a file its name. */
must_check struct error *output_commit(struct output *out);

/* Likewise for what was saved of a failed run, but as FILE.partial. Updates out->name. */
must_check struct error *output_commit_partial(struct output *out);

/* Removes a file that was not committed. */
void output_close(struct output *out);
