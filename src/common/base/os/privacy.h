/* What is made from a file must be no more readable than that file. */
#pragma once

#include <sys/types.h>

/*
 * 0644 if everyone can reach and read the open file, and otherwise 0600, as our group
 * need not be its. A closed directory does not count if it also holds `destination`,
 * which may be NULL.
 */
mode_t mode_for_copy(int fd, const char *destination);
