#include "history.h"

/* A COMM or a FORK, kept until all can be put in order of time. */
struct task_record {
	struct moment at;
	struct task task;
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
	machine_release(&history->machine);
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
	struct pid_history *process;

	if (time && history_is_full(history))
		return NULL;
	if (!(process = history_find(history, pid))) {
		history->length += time != 0;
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

void history_note_task(struct history *history, const struct record *rec, u64 serial)
{
	struct task_record noted = { { rec->time, serial } };
	struct task *task = &noted.task;
	auto_error struct error *malformed = task_decode(rec, task);
	struct pid_history *process;
	bool is_birth;

	/* A malformed record tells nothing, and is copied as it is. */
	if (malformed)
		return;
	process = history_note_pid(history, task->pid, rec->time);
	if (!process || rec->type == RECORD_EXIT || task->tid != task->pid)
		return;
	if (rec->type == RECORD_COMM) {
		task->comm = intern(&history->comms, task->comm);
		is_birth = task->is_exec;
	} else {
		is_birth = task->pid != task->parent_pid && !(rec->misc & MISC_FORK_SYNTHESIZED);
	}
	history->length += rec->time != 0;
	if (is_birth && rec->time)
		ARRAY_APPEND(process->births, process->nr_births, rec->time);
	ARRAY_APPEND(history->tasks, history->nr_tasks, noted);
}

void history_note_mapping(struct history *history, const struct mmap *mmap, u64 time)
{
	struct pid_history *process = history_note_pid(history, mmap->pid, time);

	if (!process || mmap_kind(mmap) != MAPPING_FILE ||
	    (process->program && process->program_time <= time))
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
	for (struct pid_history *process = history->pids; process; process = process->hh.next) {
		if (process->nr_births)
			qsort(process->births, process->nr_births, sizeof(u64), compare_u64);
		if (history_is_full(history))
			process->last = MIN(process->last, history->complete_until);
	}
	if (history->nr_tasks)
		qsort(history->tasks, history->nr_tasks, sizeof(*history->tasks), compare_tasks);
	for (size_t i = 0; i < history->nr_tasks; i++)
		thread_set_comm(&history->machine, &history->tasks[i].task, &history->tasks[i].at);
}

const char *history_comm(struct history *history, pid_t pid, struct moment at)
{
	return thread_comm_at(&history->machine, pid, at);
}
