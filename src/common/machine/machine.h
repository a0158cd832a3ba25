/*
 * The recorded machine's processes at one moment. Changes must be applied in
 * order of time. Threads share their process's mappings, fork copies them,
 * exec clears them, and a process ends with the last of its threads.
 */
#pragma once

#include "base/hash.h"
#include "machine/change.h"

struct process {
	pid_t pid;
	u64 since; /* its fork or last exec; 0 if that was not recorded */
	struct maps *maps;
	void *threads; /* their tids, for tsearch(3) */
	UT_hash_handle hh;
};

/* All zero is empty. */
struct machine {
	struct process *processes;

	/* If set, called before whatever `process` has in the range goes away. */
	void (*before_unmap)(void *context, const struct process *process, u64 start, u64 end,
			     u64 time);
	void *context;
};

void machine_apply(struct machine *machine, const struct change *change);

/* The live process with this pid, or NULL. */
struct process *machine_find(const struct machine *machine, pid_t pid);

/* Ends every process, which frees all that the machine holds. */
void machine_release(struct machine *machine);
