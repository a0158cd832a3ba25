/*
 * From Linux 6.8 to 6.17, an MMAP2 for a file on overlayfs has the device and inode of the file in
 * the layer below, while stat() and /proc/PID/maps have the overlay's.
 */
#pragma once

#include "host/locate.h"

/* Returns true if the file just found is on overlayfs, and `recorded` is the file below it. */
bool overlayfs_is_backed_by(const struct file_search *search, const struct inode *recorded);
