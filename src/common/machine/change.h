/*
 * What an MMAP, MMAP2, FORK, COMM or EXIT record does to a machine. A change holds no pointer
 * into its record, so it can wait in a `struct order` after the record has been passed on.
 */
#pragma once

#include "format/header/header.h"
#include "format/records/task.h"
#include "machine/maps.h"

enum change_kind {
	CHANGE_NONE,
	CHANGE_MAP,
	CHANGE_THREAD, /* A thread exists. */
	CHANGE_FORK,   /* A new process starts. */
	CHANGE_EXEC,
	CHANGE_EXIT, /* One thread ends. */
};

/* The kernel's mappings belong to a process with this pid. */
#define KERNEL_PID (-1)

struct change {
	u64 time;
	enum change_kind kind;
	pid_t machine; /* HOST_MACHINE, or the pid of a guest's hypervisor. */
	pid_t pid, tid;
	pid_t parent_pid;	/* For a fork, the process whose mappings are inherited, or -1. */
	struct mapping mapping; /* For CHANGE_MAP, the new mapping. */
};

/*
 * Decodes any record. The change is CHANGE_NONE unless the record concerns the host's user
 * space. `mmap` is filled in for every MMAP or MMAP2, even a kernel's or a guest's.
 */
must_check struct error *change_decode(const struct record *rec, struct change *change,
				       struct mmap *mmap);

/*
 * Works like change_decode(), but also gives the changes to kernels and to guests. In a capture
 * with off-CPU samples, an EXIT changes nothing, since the last samples may be of any process.
 */
must_check struct error *change_decode_any(const struct header *header, const struct record *rec,
					   struct change *change, struct mmap *mmap);

/* Fills in the kind and the pids of `change` from a FORK, COMM or EXIT. */
void change_set_task(struct change *change, const struct record *rec, const struct task *task);

/* Returns the end of a range, or the top of memory if the range runs past it. */
static inline u64 range_end(u64 start, u64 size)
{
	return size > UINT64_MAX - start ? UINT64_MAX : start + size;
}
