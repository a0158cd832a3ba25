/*
 * The names of a machine's threads, as perf gives them: a COMM record sets a name, and a
 * forked thread starts with its parent's. Records must be applied in order of time.
 */
#pragma once

#include "format/records/task.h"
#include "machine/machine.h"
#include "stream/heap.h"

/* No record names the idle thread, whose tid is 0. */
#define IDLE_COMM "swapper"

/*
 * Applies a COMM or a FORK. `task->comm` is not copied, so it must outlive the machine.
 * If `at` is given, the thread's earlier names are kept for thread_comm_at().
 */
void thread_set_comm(struct machine *machine, const struct task *task, const struct moment *at);

/*
 * Applies an EXIT. Samples follow a thread's EXIT for a moment, so the thread and its
 * process's mappings stay until many more threads have exited, or until its tid is reused.
 */
void thread_exit(struct machine *machine, const struct task *task);

void threads_release(struct machine *machine);

/*
 * These return the thread's name now, or just before `at`. They return NULL if it has none.
 * `machine` may be NULL, for one that has no threads.
 */
const char *thread_comm(struct machine *machine, pid_t tid);
const char *thread_comm_at(struct machine *machine, pid_t tid, struct moment at);

struct unnamed_comm {
	char text[sizeof(":-2147483648")];
};

/* Returns ":TID", which is what perf calls a thread that has no name. */
struct unnamed_comm unnamed_comm(pid_t tid);
