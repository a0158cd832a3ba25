/* Directories that the user vouched for, as with --root. */
#pragma once

#include "base/error.h"

struct root {
	pid_t pid; /* 0: for all processes */
	int fd;
};

/* All zero is none. */
struct roots {
	struct root *list;
	size_t count;
};

/* Option setters, whose target is a struct roots: for [PID=]DIR, PID=DIR, and a plain DIR. */
must_check struct error *roots_add(void *roots, const char *value);
must_check struct error *roots_add_for_pid(void *roots, const char *value);
must_check struct error *roots_add_directory(void *roots, const char *directory);
void roots_release(struct roots *roots);
