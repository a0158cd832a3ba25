#include "history.h"

/* A COMM or a FORK, kept until all can be put in order of time. */
struct task_record {
	struct moment at;
	struct task task;
	pid_t machine;
	bool inherits_mappings;
};

static void pid_history_free(struct pid_history *process)
{
	free(process->births);
	free(process->program);
	free(process);
}

void history_release(struct history *history)
{
	HASH_RELEASE(history->pids, pid_history_free);
	machines_release(&history->machines);
	string_pool_release(&history->comms);
	free(history->tasks);
}

struct pid_history *history_find(const struct history *history, pid_t pid)
{
	struct pid_history *process = history->last_noted;

	if (!process || process->pid != pid)
		HASH_FIND_INT(history->pids, &pid, process);
	return process;
}

struct pid_history *history_note_pid(struct history *history, pid_t pid, u64 time)
{
	struct pid_history *process = history_find(history, pid);

	if (!process) {
		process = xzalloc(sizeof(*process));
		process->pid = pid;
		process->first = UINT64_MAX;
		HASH_ADD_INT(history->pids, pid, process);
	}
	if (time) {
		process->first = MIN(process->first, time);
		process->last = MAX(process->last, time);
	}
	return history->last_noted = process;
}

void history_note_task(struct history *history, const struct record *rec, pid_t machine, u64 serial)
{
	struct task_record noted = { { rec->time, serial }, .machine = machine };
	struct task *task = &noted.task;
	auto_error struct error *malformed = task_decode(rec, task);
	struct pid_history *process;
	bool is_birth;

	/* A malformed record tells nothing, and is copied as it is. */
	if (malformed)
		return;
	process = machine == HOST_MACHINE ? history_note_pid(history, task->pid, rec->time) : NULL;
	if (rec->type == RECORD_EXIT)
		return;
	if (rec->type == RECORD_COMM) {
		task->comm = intern(&history->comms, task->comm);
		is_birth = rec->misc & MISC_COMM_EXEC;
	} else {
		is_birth = task->pid != task->parent_pid && !(rec->misc & MISC_FORK_SYNTHESIZED);
		noted.inherits_mappings = process && is_birth;
	}
	if (process && is_birth && rec->time)
		ARRAY_APPEND(process->births, process->nr_births, rec->time);
	ARRAY_APPEND(history->tasks, history->nr_tasks, noted);
}

void history_note_mapping(struct history *history, const struct mmap *mmap, u64 time)
{
	struct pid_history *process = history_note_pid(history, mmap->pid, time);

	if (mmap_kind(mmap) != MAPPING_FILE || (process->program && process->program_time <= time))
		return;
	free(process->program);
	process->program = xstrdup(mmap->path);
	process->program_start = mmap->start;
	process->program_time = time;
}

static int compare_tasks(const void *left, const void *right)
{
	const struct task_record *a = left, *b = right;

	return moment_before(b->at, a->at) - moment_before(a->at, b->at);
}

void history_seal(struct history *history)
{
	for (struct pid_history *process = history->pids; process; process = process->hh.next)
		if (process->nr_births)
			qsort(process->births, process->nr_births, sizeof(u64), compare_u64);
	if (!history->nr_tasks)
		return;
	qsort(history->tasks, history->nr_tasks, sizeof(*history->tasks), compare_tasks);
	machines_init(&history->machines);
	for (size_t i = 0; i < history->nr_tasks; i++) {
		const struct task_record *noted = &history->tasks[i];

		thread_set_comm(machines_findnew(&history->machines, noted->machine), &noted->task,
				&noted->at);
	}
}

const char *history_comm(const struct history *history, pid_t machine, pid_t tid, struct moment at)
{
	return thread_comm_at(machines_find(&history->machines, machine), tid, at);
}

void history_need(struct history *history, pid_t pid, u64 time)
{
	struct pid_history *process = history_note_pid(history, pid, 0);

	process->is_needed = true;
	process->needed_until = MAX(process->needed_until, time);
}

void history_need_ancestors(struct history *history)
{
	for (size_t i = history->nr_tasks; i--;) {
		const struct task_record *fork = &history->tasks[i];
		const struct pid_history *child = history_find(history, fork->task.pid);

		if (fork->inherits_mappings && child->is_needed &&
		    fork->at.time <= child->needed_until)
			history_need(history, fork->task.parent_pid, fork->at.time);
	}
}
