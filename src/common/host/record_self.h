/*
 * Learns what the kernel puts in perf's records, by recording this thread for a moment. A function
 * returns false if recording is not permitted.
 */
#pragma once

#include "format/records/mmap.h"

/* Measures perf's default clock minus the machine's CLOCK_MONOTONIC, to about 1 us. */
bool perf_clock_offset(s64 *offset);

/* Gets the inode that an MMAP2 record gives for the open file. */
bool perf_mapped_inode(int fd, struct inode *inode);
