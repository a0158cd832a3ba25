#include "machine/machine.h"

#include <search.h>

#include "machine/thread.h"

#define LAST_EXIT_BITS 10

/* The records that follow a thread's EXIT by at most this long are taken to be its last ones. */
#define MAX_LATENESS_NS NSEC_PER_SEC

struct last_exit {
	pid_t tid;
	u64 time;
};

struct process *machine_find(const struct machine *machine, pid_t pid)
{
	struct process *process;

	HASH_FIND_INT(machine->processes, &pid, process);
	return process;
}

static int compare_tids(const void *a, const void *b)
{
	return COMPARE(*(const pid_t *)a, *(const pid_t *)b);
}

static void add_thread(struct process *process, pid_t tid)
{
	if (tid == process->pid)
		process->has_leader = true;
	else if (!tfind(&tid, &process->tids, compare_tids))
		allocated(tsearch(xmemdup(&tid, sizeof(tid)), &process->tids, compare_tids));
}

static void remove_thread(struct process *process, pid_t tid)
{
	pid_t **node = tfind(&tid, &process->tids, compare_tids);
	pid_t *stored = node ? *node : NULL;

	process->has_leader &= tid != process->pid;
	tdelete(&tid, &process->tids, compare_tids);
	free(stored);
}

static struct process *begin_process(struct machine *machine, pid_t pid, u64 since)
{
	struct process *process = xzalloc(sizeof(*process));

	process->pid = pid;
	process->since = since;
	add_thread(process, pid);
	HASH_ADD_INT(machine->processes, pid, process);
	return process;
}

static void announce_unmap(const struct machine *machine, const struct process *process, u64 start,
			   u64 end, u64 time)
{
	if (machine->before_unmap && maps_find_overlap(process->maps, start, end))
		machine->before_unmap(machine->priv, process, start, end, time);
}

static void process_free(struct process *process)
{
	maps_release(&process->maps);
	tdestroy(process->tids, free);
	free(process);
}

static void end_process(struct machine *machine, struct process *process, u64 time)
{
	announce_unmap(machine, process, 0, UINT64_MAX, time);
	HASH_DEL(machine->processes, process);
	process_free(process);
}

static void restart_process(struct machine *machine, struct process *old,
			    const struct change *change)
{
	struct process *process, *parent;

	if (old)
		end_process(machine, old, change->time);
	process = begin_process(machine, change->pid, change->time);
	parent = change->kind == CHANGE_FORK ? machine_find(machine, change->parent_pid) : NULL;
	if (parent)
		process->maps = maps_share(parent->maps);
}

/* Notes that the thread exits or starts. Returns true if it has just exited. */
static bool track_exit(struct machine *machine, const struct change *change)
{
	const bool starts = change->kind == CHANGE_FORK || change->kind == CHANGE_EXEC ||
			    (change->kind == CHANGE_THREAD && change->parent_pid);
	struct last_exit *last;

	if (!machine->last_exits && change->kind != CHANGE_EXIT)
		return false;
	if (!machine->last_exits)
		machine->last_exits = xzalloc(sizeof(*last) << LAST_EXIT_BITS);
	last = &machine->last_exits[hash_slot(change->tid, LAST_EXIT_BITS)];
	if (change->kind == CHANGE_EXIT)
		*last = (struct last_exit){ change->tid, change->time };
	else if (starts && last->tid == change->tid)
		*last = (struct last_exit){ 0 };
	return last->time && last->tid == change->tid &&
	       change->time - last->time <= MAX_LATENESS_NS;
}

void machine_apply(struct machine *machine, const struct change *change)
{
	struct process *process = machine_find(machine, change->pid);

	if (track_exit(machine, change) && (!process || change->kind == CHANGE_THREAD))
		return;
	if (!process && (change->kind == CHANGE_MAP || change->kind == CHANGE_THREAD))
		process = begin_process(machine, change->pid, 0);

	switch (change->kind) {
	case CHANGE_MAP:
		announce_unmap(machine, process, change->mapping.start, change->mapping.end,
			       change->time);
		maps_insert(&process->maps, &change->mapping);
		break;
	case CHANGE_THREAD:
		add_thread(process, change->tid);
		break;
	case CHANGE_FORK:
	case CHANGE_EXEC:
		restart_process(machine, process, change);
		break;
	case CHANGE_EXIT:
		if (process)
			remove_thread(process, change->tid);
		if (process && !process->has_leader && !process->tids)
			end_process(machine, process, change->time);
		break;
	case CHANGE_NONE:
		break;
	}
}

void machine_release(struct machine *machine)
{
	for (struct process *process = machine->processes; process; process = process->hh.next)
		announce_unmap(machine, process, 0, UINT64_MAX, UINT64_MAX);
	HASH_RELEASE(machine->processes, process_free);
	threads_release(machine);
	free(machine->last_exits);
	machine->last_exits = NULL;
}
