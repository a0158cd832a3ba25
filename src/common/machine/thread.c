#include "machine/thread.h"

#include <stdio.h>

#include "machine/exits.h"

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
	struct recent_exits exits;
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
	recent_exits_release(&threads->exits);
	machine->threads = NULL;
}

void thread_set_comm(struct machine *machine, const struct task *task, const struct moment *at)
{
	const bool has_exits = machine->threads && machine->threads->exits.count;
	struct thread *thread = has_exits ? find_thread(machine, task->tid) : NULL;
	const char *comm;

	/* Only a fork or an exec gives the tid to another thread. A mere renaming may come late. */
	if (thread && thread->exit_number && (!task->comm || task->is_exec))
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
	struct recent_exits *exits = &machine->threads->exits;

	oldest = find_thread(machine, recent_exits_add(exits, task->tid));
	thread->exit_number = exits->count;
	if (oldest && recent_exits_dropped(exits, oldest->exit_number))
		remove_thread(machine, oldest);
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

struct unnamed_comm unnamed_comm(pid_t tid)
{
	struct unnamed_comm comm;

	snprintf(comm.text, sizeof(comm.text), ":%d", tid);
	return comm;
}
