/*
 * How a process sees itself: under which pid, and with which root. The stream
 * tells some of that, and /proc the rest while the recorded process is in it.
 */
#pragma once

#include "base/hash.h"
#include "host/host.h"
#include "host/locate.h"

struct nsinfo {
	pid_t pid;	 /* as perf saw it */
	pid_t inner_pid; /* in its own pid namespace; 0 if that is not known */
	bool was_found;	 /* in /proc, so that the rest is known: */
	s64 started;	 /* on the capture's clock */
	s64 clock_shift; /* its CLOCK_MONOTONIC minus the machine's, in a time namespace */
};

/* What NAMESPACES records told. All zero is empty. */
struct pid_namespaces {
	struct pid_namespace *by_inode;
};

void pid_namespaces_note(struct pid_namespaces *namespaces, const struct record *rec);
void pid_namespaces_release(struct pid_namespaces *namespaces);

/* Of the process that had `pid` at `time`. */
struct nsinfo nsinfo_find(struct host *host, pid_t pid, u64 time);

/* Its inner pid, or the best guess that the stream allows. */
pid_t nsinfo_inner_pid(const struct nsinfo *ns, const struct pid_namespaces *namespaces);

/*
 * Opens a directory in the process's root, or returns -1. The descriptor keeps a
 * container's private mount alive after the container has gone.
 */
int nsinfo_open_directory(const struct nsinfo *ns, const char *path);
