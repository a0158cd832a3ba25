/* Directories whose files the user declares to be the recorded ones, as with --root. */
#pragma once

#include "base/error.h"

struct root {
	pid_t pid; /* The process that this root is for, or 0 for all. */
	int fd;
};

struct roots {
	struct root *list;
	size_t count;
};

/* These option setters parse [PID=]DIR, PID=DIR and DIR into a struct roots. */
must_check struct error *roots_add(void *roots, const char *value);
must_check struct error *roots_add_for_pid(void *roots, const char *value);
must_check struct error *roots_add_directory(void *roots, const char *directory);
void roots_release(struct roots *roots);
