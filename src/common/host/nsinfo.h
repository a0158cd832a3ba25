/*
 * A process's pid, root and clock inside its namespaces. They come from /proc while the process
 * runs, and otherwise in part from the capture's records.
 */
#pragma once

#include "base/hash.h"
#include "host/host.h"
#include "host/locate.h"

struct nsinfo {
	pid_t pid;	 /* The pid that perf recorded. */
	pid_t inner_pid; /* The pid in the process's own namespace, or 0 if unknown. */
	bool was_found;	 /* The process was in /proc, so the fields below are valid. */
	s64 started;	 /* The start time, on the capture's clock. */
	s64 clock_shift; /* The process's CLOCK_MONOTONIC minus the machine's. */
};

/* The pid namespaces that NAMESPACES records have named. A zeroed struct is empty. */
struct pid_namespaces {
	struct pid_namespace *by_inode;
};

void pid_namespaces_note(struct pid_namespaces *namespaces, const struct record *rec);
void pid_namespaces_release(struct pid_namespaces *namespaces);

/* Reads from /proc the namespaces of the process that had `pid` at `time`. */
struct nsinfo nsinfo_find(struct host *host, pid_t pid, u64 time);

/* Returns the process's pid in its own namespace, or a guess from NAMESPACES records. */
pid_t nsinfo_inner_pid(const struct nsinfo *ns, const struct pid_namespaces *namespaces);

/*
 * Opens a directory in the process's root, or returns -1. The descriptor keeps a
 * container's private mount alive after the container has gone.
 */
int nsinfo_open_directory(const struct nsinfo *ns, const char *path);
