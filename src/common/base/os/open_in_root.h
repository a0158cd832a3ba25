/* Opening untrusted paths: inside a root, and nothing but regular files. */
#pragma once

#include <errno.h>

#define NOT_REGULAR EBADFD

/* Returns an O_PATH descriptor, or -1 and errno. A `root` of AT_FDCWD means our own root. */
int resolve_in_root(int root, const char *path);

/* Opens a regular file for reading. Returns -1 and errno on failure. */
int open_in_root(int root, const char *path);
/* Opens the regular file behind an O_PATH descriptor, and closes `handle`, which may be -1. */
int open_if_regular(int handle);
/* Does open_in_root(), but refuses /proc, /sys and the like, where a read may have effects. */
int open_stored_in_root(int root, const char *path);

/* Describes the errno of a failed open, with advice for the user. */
const char *open_failure(int number);
