/* Opening untrusted paths: inside a root, and nothing but regular files. */
#pragma once

#include <errno.h>

#define NOT_REGULAR EBADFD

/* Returns an O_PATH descriptor, or -1 and errno. `root` may be AT_FDCWD, for our own. */
int resolve_in_root(int root, const char *path);

/* These open a regular file for reading, or return -1 and errno. */
int open_in_root(int root, const char *path);
/* Takes over an O_PATH descriptor, which may be -1. */
int open_if_regular(int handle);
/* Also refuses the files of /proc, /sys and their like, where a read may have effects. */
int open_stored_in_root(int root, const char *path);

/* What such an errno means. */
const char *open_failure(int number);
