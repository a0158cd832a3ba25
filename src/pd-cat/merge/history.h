/*
 * The host's processes and their names over a capture's time, by which a merge tells whether two
 * captures mean one process by a pid. Records are noted in any order, and questions can be asked
 * after history_seal().
 */
#pragma once

#include "base/intern.h"
#include "format/records/mmap.h"
#include "machine/thread.h"

/* This many new pids, forks and names are noted, beyond the processes that perf lists first. */
#define MAX_HISTORY_LENGTH 8192

/* What is known of all the host's processes that had one pid. */
struct pid_history {
	pid_t pid;
	u64 first, last; /* The times of its first and last records; `last` is 0 if none has one. */
	u64 *births;	 /* The times of its forks and execs, which history_seal() sorts. */
	size_t nr_births;

	/* The file that it mapped first is its program. */
	char *program;
	u64 program_start, program_time;

	bool in_other_inputs;
	/* An earlier capture was naming its JIT code when this one began. */
	bool was_already_named;
	UT_hash_handle hh;
};

/* A zeroed history is empty. */
struct history {
	struct pid_history *pids, *last_noted;
	struct task_record *tasks;
	size_t nr_tasks;
	size_t length;
	u64 complete_until; /* If the history hit its limit, the time up to which it is whole. */
	struct string_pool comms;
	struct machine machine;
};

void history_release(struct history *history);

static inline bool history_is_full(const struct history *history)
{
	return history->length >= MAX_HISTORY_LENGTH;
}

struct pid_history *history_find(const struct history *history, pid_t pid);

/* Notes that `pid` existed at `time`, which is 0 if it is not known. Returns NULL if full. */
struct pid_history *history_note_pid(struct history *history, pid_t pid, u64 time);

void history_note_task(struct history *history, const struct record *rec, u64 serial);
void history_note_mapping(struct history *history, const struct mmap *mmap, u64 time);
void history_seal(struct history *history);

/* Returns the process's name at that moment, or NULL. */
const char *history_comm(struct history *history, pid_t pid, struct moment at);
