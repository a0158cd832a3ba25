/* Reading /proc; see proc(5). A function returns false if its file is missing or unreadable. */
#pragma once

#include "format/records/mmap.h"

struct proc_status {
	bool leader_has_exited;
	long nr_threads; /* The number of threads, counting an exited leader. */
	s64 started;	 /* The start time on CLOCK_BOOTTIME, rounded down to a tick. */
};

bool proc_read_status(pid_t pid, struct proc_status *status);

struct proc_mapping {
	u64 start, end;
	struct inode inode;
};

/* Gets the mapping that holds `address`. Pid 0 is this process. */
bool proc_find_mapping(pid_t pid, u64 address, struct proc_mapping *mapping);
bool proc_find_vdso(pid_t pid, struct proc_mapping *mapping);

/* Gets the CLOCK_MONOTONIC of the process's time namespace, minus the machine's. */
bool proc_clock_shift(pid_t pid, s64 *shift);

/* Returns our own time namespace's `clock` minus the machine's. */
s64 proc_own_clock_shift(clockid_t clock);

/* Returns the process's pid in its own namespace, or 0. */
pid_t proc_inner_pid(pid_t pid);
