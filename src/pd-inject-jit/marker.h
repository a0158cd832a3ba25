/* A runtime's mapping of its jit-N.dump, and the search for the file that it stands for. */
#pragma once

#include "machine/host.h"
#include "machine/locate.h"

struct marker {
	char *path;
	pid_t pid;	 /* as perf saw it */
	pid_t inner_pid; /* as the process sees it: the N in the name */
	u64 time;	 /* 0 if perf attached to a running process */
	struct inode inode;

	/* Injected records end as the marker did. */
	const struct event *event;
	struct sample_id sample_id;
};

/* Where the user said to look. */
struct dump_places {
	struct roots roots;
	struct roots jit_dirs;
};

struct dump_file {
	int fd;
	struct stat status;
	bool is_original; /* it has the marker's inode */
};

/* Opens the marker's dump. If there is none that surely is it, leaves that unresolved. */
bool marker_open_dump(const struct marker *marker, const struct dump_places *places,
		      struct host *host, struct dump_file *file);
