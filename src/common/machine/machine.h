/*
 * The processes of one recorded machine, the host or a guest, at one moment.
 *
 * Changes must be applied in order of time. Threads share their process's mappings, a fork
 * copies the mappings, an exec clears them, and a process ends with its last thread. A record that
 * closely follows its thread's EXIT does not bring the thread back.
 */
#pragma once

#include "base/hash.h"
#include "machine/change.h"

struct process {
	pid_t pid;
	bool has_leader; /* Whether the thread whose tid is `pid` is alive. */
	u64 since;	 /* The time of its fork or last exec, or 0 if that was not recorded. */
	struct maps *maps;
	void *tids; /* The other threads. A tsearch(3) tree, as an empty uthash takes 600 bytes. */
	UT_hash_handle hh;
};

/* A zeroed machine has no processes. */
struct machine {
	pid_t pid; /* HOST_MACHINE, or the pid of the guest's hypervisor. */
	struct process *processes;
	struct last_exit *last_exits; /* The latest exit for each hash of a tid, or NULL. */
	struct threads *threads;      /* Only the functions of thread.h fill this in. */

	/* If set, this is called with `priv` before the mappings in a range go away. */
	void (*before_unmap)(void *priv, const struct process *process, u64 start, u64 end,
			     u64 time);
	void *priv; /* Whatever the machine's owner wants to keep with it. */
	UT_hash_handle hh;
};

void machine_apply(struct machine *machine, const struct change *change);

/* Returns the live process with this pid, or NULL. */
struct process *machine_find(const struct machine *machine, pid_t pid);

/* Ends every process, and frees all that the machine holds. */
void machine_release(struct machine *machine);
