/* A runtime's mapping of its jit-N.dump, and the search for the file that it stands for. */
#pragma once

#include "pd-inject-jit/runtime/runtime.h"

struct marker {
	char *path;
	pid_t named_pid; /* the N in the name */
	u64 time;	 /* 0 if perf attached to a running process */
	u64 address;
	struct inode inode;
	struct runtime *runtime;
	struct record_model model;
};

struct dump_file {
	int fd;
	struct stat status;
	bool is_original; /* it has the marker's inode */
};

/* All zero is none. */
struct candidates {
	struct dump_file *list;
	size_t count;
};

void candidates_release(struct candidates *candidates);

/*
 * Opens the marker's dump, or else the files whose pid and times fit a copy of it.
 * If there are none, leaves that unresolved.
 */
struct candidates marker_find_candidates(const struct marker *marker, struct context *context);

/* Must the process's anonymous mappings be known before one can be chosen? */
bool candidates_need_addresses(const struct candidates *candidates, const struct marker *marker);

/* Takes the one that surely is the dump. If there is none, leaves that unresolved. */
bool candidates_choose(struct candidates *candidates, const struct marker *marker,
		       struct context *context, struct dump_file *chosen);
