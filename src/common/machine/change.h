/* What a record does to the machine. Plain data, so that it can wait its turn in an order. */
#pragma once

#include "format/header/header.h"
#include "machine/maps.h"

enum change_kind {
	CHANGE_NONE,
	CHANGE_MAP,
	CHANGE_THREAD, /* the thread exists */
	CHANGE_FORK,   /* a new process */
	CHANGE_EXEC,
	CHANGE_EXIT, /* of one thread */
};

/* The kernel's mappings are those of a process with this pid. */
#define KERNEL_PID (-1)

struct change {
	u64 time;
	enum change_kind kind;
	pid_t machine; /* HOST_MACHINE, or a guest */
	pid_t pid, tid;
	pid_t parent_pid;	/* FORK: whose mappings it inherits, or -1 */
	struct mapping mapping; /* MAP */
};

/*
 * The kind is CHANGE_NONE unless `rec` concerns the host's user space. For an
 * MMAP or MMAP2 of any origin, `mmap` is filled in too.
 */
must_check struct error *change_decode(const struct record *rec, struct change *change,
				       struct mmap *mmap);

/* Likewise, for kernels and guests too. */
must_check struct error *change_decode_any(const struct header *header, const struct record *rec,
					   struct change *change, struct mmap *mmap);

/* A mapping that runs past the top of memory ends there. */
static inline u64 range_end(u64 start, u64 size)
{
	return size > UINT64_MAX - start ? UINT64_MAX : start + size;
}
