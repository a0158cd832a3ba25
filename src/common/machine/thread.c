#include "machine/thread.h"

/* This many threads are remembered after their EXIT. */
#define MAX_EXITED_THREADS 1024

/* No record names the idle thread, whose tid is 0. */
#define IDLE_COMM "swapper"

struct comm {
	struct moment since;
	const char *name;
};

struct thread {
	pid_t pid, tid;
	const char *comm;
	struct comm *history; /* Every name that it has had, oldest first, if that is wanted. */
	size_t history_length;
	u64 exit_number; /* Its place among the machine's exits, or 0 while it lives. */
	UT_hash_handle hh;
};

struct threads {
	struct thread *table;
	struct thread *last_found;
	pid_t *exited; /* A ring of the tids that exited most recently. */
	u64 nr_exits;
};

static struct thread *find_thread(struct machine *machine, pid_t tid)
{
	struct threads *threads = machine ? machine->threads : NULL;

	if (!threads)
		return NULL;
	if (!threads->last_found || threads->last_found->tid != tid)
		HASH_FIND_INT(threads->table, &tid, threads->last_found);
	return threads->last_found;
}

static struct thread *findnew_thread(struct machine *machine, const struct task *task)
{
	struct thread *thread;

	if (!machine->threads)
		machine->threads = xzalloc(sizeof(*machine->threads));
	thread = HASH_FINDNEW(machine->threads->table, tid, &task->tid, sizeof(task->tid));
	thread->pid = task->pid;
	return thread;
}

static void thread_free(struct thread *thread)
{
	free(thread->history);
	free(thread);
}

static void remove_thread(struct machine *machine, struct thread *thread)
{
	const struct change exit = { .kind = CHANGE_EXIT, .pid = thread->pid, .tid = thread->tid };

	machine_apply(machine, &exit);
	HASH_DEL(machine->threads->table, thread);
	machine->threads->last_found = NULL;
	thread_free(thread);
}

void threads_release(struct machine *machine)
{
	auto_free struct threads *threads = machine->threads;

	if (!threads)
		return;
	HASH_RELEASE(threads->table, thread_free);
	free(threads->exited);
	machine->threads = NULL;
}

void thread_set_comm(struct machine *machine, const struct task *task, const struct moment *at)
{
	struct thread *thread = find_thread(machine, task->tid);
	const char *comm;

	if (thread && thread->exit_number)
		remove_thread(machine, thread);
	comm = task->comm ? task->comm : thread_comm(machine, task->parent_tid);
	thread = findnew_thread(machine, task);
	thread->comm = comm;
	if (at)
		ARRAY_APPEND(thread->history, thread->history_length, ((struct comm){ *at, comm }));
}

void thread_exit(struct machine *machine, const struct task *task)
{
	struct thread *thread = findnew_thread(machine, task), *oldest;
	struct threads *threads = machine->threads;
	pid_t *slot;

	if (!threads->exited)
		threads->exited = xzalloc(MAX_EXITED_THREADS * sizeof(*slot));
	thread->exit_number = ++threads->nr_exits;
	slot = &threads->exited[threads->nr_exits % MAX_EXITED_THREADS];
	oldest = find_thread(machine, *slot);
	if (oldest && oldest->exit_number &&
	    oldest->exit_number + MAX_EXITED_THREADS == threads->nr_exits)
		remove_thread(machine, oldest);
	*slot = task->tid;
}

const char *thread_comm(struct machine *machine, pid_t tid)
{
	const struct thread *thread = find_thread(machine, tid);

	if (likely(thread && thread->comm))
		return thread->comm;
	return tid ? NULL : IDLE_COMM;
}

const char *thread_comm_at(struct machine *machine, pid_t tid, struct moment at)
{
	const struct thread *thread = find_thread(machine, tid);
	const size_t nr_earlier = BISECT(i, thread ? thread->history_length : 0,
					 moment_before(thread->history[i].since, at));

	if (nr_earlier)
		return thread->history[nr_earlier - 1].name;
	return tid ? NULL : IDLE_COMM;
}
