/* What /proc says about this machine, now. See proc(5). */
#pragma once

#include "format/records/mmap.h"

struct proc_status {
	bool leader_has_exited;
	long nr_threads; /* counting an exited leader */
	s64 started;	 /* on CLOCK_BOOTTIME, rounded down to a tick */
};

/* Each returns false if there is no such thing, or we may not look. */
bool proc_read_status(pid_t pid, struct proc_status *status);

/* The inode of the mapping that starts at `start`. Pid 0 is this process. */
bool proc_find_mapping(pid_t pid, u64 start, struct inode *inode);

/* The CLOCK_MONOTONIC of its time namespace, minus the machine's. */
bool proc_clock_shift(pid_t pid, s64 *shift);

/* Its pid in its own namespace, or 0. */
pid_t proc_inner_pid(pid_t pid);
