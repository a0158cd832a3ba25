/* The dumps that the user has named with --dump PID=FILE. */
#pragma once

#include "base/error.h"

struct named_dump {
	pid_t pid; /* The pid that perf recorded. */
	const char *path;
	int fd;
	bool was_used;
};

struct named_dumps {
	struct named_dump *list;
	size_t count;
};

/* This option setter parses PID=FILE into a struct named_dumps. */
must_check struct error *named_dumps_add(void *dumps, const char *value);
void named_dumps_release(struct named_dumps *dumps);

/* Returns the dump that was named for `pid`, or NULL. */
struct named_dump *named_dumps_find(const struct named_dumps *dumps, pid_t pid);
