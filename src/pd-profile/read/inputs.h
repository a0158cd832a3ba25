/* The captures that the command line stands for. */
#pragma once

#include <sys/stat.h>

#include "pd-profile/profile.h"

struct capture_file {
	char *path;
	enum side side;
	struct stat status;

	/* Reading the capture sets these. */
	struct error *error;
	struct profile_event **events; /* The events that have samples in the capture. */
	size_t nr_events;
};

/* A zeroed list is empty. */
struct capture_files {
	struct capture_file *list;
	size_t count;
	struct string_pool bundles; /* The paths at which a bundle has been looked for. */
};

/*
 * Adds a capture, "-" for stdin, or all captures below a directory. A bundle/ beside a capture is
 * added to `search_dirs`, which borrows its path from `files`.
 */
must_check struct error *capture_files_add(struct capture_files *files, const char *path,
					   enum side side, struct search_dirs *search_dirs);
void capture_files_release(struct capture_files *files);
