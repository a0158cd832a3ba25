/*
 * Who ran when: a capture's processes and its threads' names, over all its time.
 * It is gathered in any order, and asked once it is sealed.
 */
#pragma once

#include "base/hash.h"
#include "format/records/mmap.h"
#include "stream/heap.h"

/* All that had one pid. */
struct life {
	pid_t pid;
	u64 first, last; /* of its records that have a time; `last` is 0 if none has */
	u64 *births;	 /* its forks and execs; once sealed, in order */
	size_t nr_births;

	/* Its earliest mapping of a file, which is its program: */
	char *program;
	u64 program_start, program_time;

	bool is_needed;
	u64 needed_until;
	bool in_other_inputs;
	UT_hash_handle hh;
};

/* A COMM, or a FORK, which hands on the parent's name. */
struct naming {
	struct moment at;
	pid_t machine;
	pid_t pid, tid;
	pid_t parent_pid, parent_tid; /* -1 for a COMM */
	bool inherits_mappings;
	char *comm; /* a FORK's is borrowed, and may be NULL */
};

/* All zero is empty. */
struct history {
	struct life *lives, *recent;
	struct naming *namings; /* once sealed, in order of time */
	size_t nr_namings;
	struct thread_names *threads;
};

void history_release(struct history *history);

struct life *history_find(const struct history *history, pid_t pid);

/* Finds or adds the life, and notes that it was there at `time`. */
struct life *history_see(struct history *history, pid_t pid, u64 time);

/* `machine` is HOST_MACHINE or a guest's. Of guests, only the names are kept. */
void history_note_task(struct history *history, const struct record *rec, pid_t machine,
		       u64 serial);
void history_note_mapping(struct history *history, const struct mmap *mmap, u64 time);
void history_seal(struct history *history);

/* The thread's name at that moment, or NULL. */
const char *history_comm(const struct history *history, pid_t machine, pid_t tid, struct moment at);

/* Marks the process as needed up to `time`. */
void history_need(struct history *history, pid_t pid, u64 time);

/* Marks what the needed processes inherited from: their ancestors, up to each fork. */
void history_need_ancestors(struct history *history);
