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
	char *name; /* The name for messages. */
	int fd;
	bool is_seekable;	     /* The output is a regular file, written from its start. */
	char *path, *temporary_path; /* Both are NULL if the output is written in place. */
};

/* Opens `path`, or stdout if it is NULL or "-". Call output_close() even after a failure. */
must_check struct error *output_open(struct output *out, const char *path,
				     struct protected_files inputs);

/* Returns true if writing one output would destroy the other. */
bool outputs_collide(const struct output *a, const struct output *b);

bool output_is_among(const struct output *out, struct protected_files files);

/* Closes the output, and syncs and renames a temporary file. A failed sync leaves it open. */
must_check struct error *output_commit(struct output *out);

/* Commits a failed run's output as FILE.partial, and updates out->name. */
must_check struct error *output_commit_partial(struct output *out);

/* Frees the output, and removes its temporary file unless it was committed. */
void output_close(struct output *out);
