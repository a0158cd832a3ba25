/*
 * Finds the records that selected samples depend on: the mappings that their process had or
 * inherited, and the forks and names that led to their thread. A record is known by its serial
 * number, and is noted in order of time. Only live threads and processes are remembered.
 */
#pragma once

#include "format/records/mmap.h"
#include "format/records/task.h"
#include "machine/exits.h"

/* A thread, as a record names it. `machine` is HOST_MACHINE or a guest's pid. */
struct thread_id {
	pid_t machine, pid, tid;
};

struct needs {
	struct buffer *kept; /* A bitmap by serial number, which the caller owns. */
	u64 last_time;	     /* No sample after this time is selected. */
	bool keeps_exited;   /* Exited threads are remembered, as their samples can come late. */

	struct needed_thread *threads, *last_thread;
	struct needed_process *processes;
	struct recent_exits exits;
	struct maps *last_kept; /* The inherited mappings that were kept last. */
};

void needs_release(struct needs *needs);

static inline void serial_keep(struct buffer *kept, u64 serial)
{
	if (unlikely(serial / 8 >= kept->size))
		buffer_put_zeros(kept, serial / 8 + KIB - kept->size);
	kept->data[serial / 8] |= 1 << serial % 8;
}

static inline bool serial_is_kept(const struct buffer *kept, u64 serial)
{
	return serial / 8 < kept->size && kept->data[serial / 8] >> serial % 8 & 1;
}

/* Notes an MMAP, MMAP2, FORK, COMM, EXIT, NAMESPACES or CALLCHAIN_DEFERRED of `machine`. */
void needs_note(struct needs *needs, const struct record *rec, pid_t machine, u64 serial);

/* Returns the thread's name, or NULL. */
const char *needs_comm(struct needs *needs, const struct thread_id *id);

bool needs_has_process(const struct needs *needs, const struct thread_id *id);

/* Keeps what names the thread and its process's code, and the process's later mappings. */
void needs_add_thread(struct needs *needs, const struct thread_id *id);

/* Keeps the old program's mapping at `ip`, to which a sample inside an exec seems to return. */
void needs_add_user_ip(struct needs *needs, const struct thread_id *id, u64 ip);

/*
 * Keeps what any later sample could depend on. A thread that exited, or a program that an exec
 * replaced, counts as live if that record's serial number is at least `recent`.
 */
void needs_add_live(struct needs *needs, u64 recent);

/* Keeps the thread's deferred call chain that has this cookie. */
void needs_add_cookie(struct needs *needs, const struct thread_id *id, u64 cookie);
