/*
 * A capture's processes and thread names over all of its time. Records are noted in any
 * order, and questions can be asked after history_seal().
 */
#pragma once

#include "base/intern.h"
#include "format/records/mmap.h"
#include "machine/machines.h"
#include "machine/thread.h"

/* What is known of all the host's processes that had one pid. */
struct pid_history {
	pid_t pid;
	u64 first, last; /* The times of its first and last records; `last` is 0 if none has one. */
	u64 *births;	 /* The times of its forks and execs, which history_seal() sorts. */
	size_t nr_births;

	/* The file that it mapped first is its program. */
	char *program;
	u64 program_start, program_time;

	bool is_needed; /* Selected samples depend on its records, up to `needed_until`. */
	u64 needed_until;
	bool in_other_inputs;
	UT_hash_handle hh;
};

/* A zeroed history is empty. */
struct history {
	struct pid_history *pids, *last_noted;
	struct task_record *tasks;
	size_t nr_tasks;
	struct string_pool comms;
	struct machines machines;
};

void history_release(struct history *history);

struct pid_history *history_find(const struct history *history, pid_t pid);

/* Notes that `pid` existed at `time`, which is 0 if it is not known. */
struct pid_history *history_note_pid(struct history *history, pid_t pid, u64 time);

/* `machine` is HOST_MACHINE or a guest's pid. Of a guest, only the thread names are kept. */
void history_note_task(struct history *history, const struct record *rec, pid_t machine,
		       u64 serial);
void history_note_mapping(struct history *history, const struct mmap *mmap, u64 time);
void history_seal(struct history *history);

/* Returns the thread's name at that moment, or NULL. */
const char *history_comm(const struct history *history, pid_t machine, pid_t tid, struct moment at);

/* Marks the process as needed up to `time`. */
void history_need(struct history *history, pid_t pid, u64 time);

/* Marks the ancestors of needed processes, whose mappings they inherit, up to each fork. */
void history_need_ancestors(struct history *history);
