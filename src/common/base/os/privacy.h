/* What is made from a file must be no more readable than that file. */
#pragma once

#include <sys/types.h>

/*
 * Returns 0644 if everyone can reach and read the file `fd`, else 0600, as the copy's group may
 * differ. A private directory is ignored if it also holds `destination`, which may be NULL.
 */
mode_t mode_for_copy(int fd, const char *destination);
