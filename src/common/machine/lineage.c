#include "machine/lineage.h"

#include "base/hash.h"
#include "format/records/mmap.h"
#include "format/records/task.h"

void lineage_init(struct lineage *lineage, size_t nr_records)
{
	*lineage = (struct lineage){ .bits = 1 };
	while (BIT(lineage->bits) < nr_records / 2)
		lineage->bits++;
	lineage->chains = xzalloc(sizeof(*lineage->chains) << lineage->bits);
	/* Task 0 is the process of a malformed record. */
	ARRAY_APPEND(lineage->tasks, lineage->count, ((struct lineage_task){ .is_reused = true }));
}

void lineage_release(struct lineage *lineage)
{
	free(lineage->tasks);
	free(lineage->chains);
}

/* Returns the index of a thread of `process`. If that is 0, the thread is its process's leader. */
static inline u32 findnew_task(struct lineage *lineage, pid_t machine, pid_t tid, u32 process)
{
	const u64 key = (u64)(u32)machine << 32 | (u32)tid;
	u32 *chain = &lineage->chains[hash_slot(key, lineage->bits)], index = *chain;
	struct lineage_task *tasks = lineage->tasks;

	while (index && tasks[index].key != key)
		index = tasks[index].next;
	if (!index) {
		index = lineage->count;
		ARRAY_APPEND(lineage->tasks, lineage->count,
			     ((struct lineage_task){ key, *chain, process ? process : index }));
		return *chain = index;
	}
	if (!process)
		process = index;
	if (tasks[index].process != process)
		tasks[tasks[index].process].is_reused = tasks[process].is_reused = true;
	return index;
}

static void note_parent(struct lineage *lineage, const struct task *task, pid_t machine,
			u32 process, bool is_new)
{
	const u32 parent = findnew_task(lineage, machine, task->parent_pid, 0);
	struct lineage_task *tasks;

	findnew_task(lineage, machine, task->parent_tid, parent);
	if (parent == process)
		return;
	tasks = lineage->tasks;
	if (!is_new)
		tasks[tasks[process].parent].is_reused = tasks[process].is_reused = true;
	tasks[process].parent = parent;
	tasks[parent].has_changed = true;
}

u32 lineage_note(struct lineage *lineage, const struct record *rec, pid_t machine, bool is_recent)
{
	const u32 first_new = lineage->count;
	struct cursor body = record_body(rec);
	const pid_t pid = (pid_t)cursor_u32(&body);
	const u32 process = findnew_task(lineage, machine, pid, 0);
	auto_error struct error *malformed = NULL;
	struct task task;
	u32 thread;

	if (record_is_mmap(rec))
		return process;
	if (rec->type == RECORD_NAMESPACES)
		task = (struct task){ pid, (pid_t)cursor_u32(&body) };
	else if ((malformed = task_decode(rec, &task)))
		return 0;
	thread = task.tid == pid ? process : findnew_task(lineage, machine, task.tid, process);
	if (rec->type == RECORD_FORK)
		note_parent(lineage, &task, machine, process, process >= first_new);
	if (rec->type == RECORD_EXIT)
		lineage->tasks[thread].has_ended = !is_recent;
	else if (rec->type == RECORD_FORK || task.is_exec)
		lineage->tasks[thread].has_ended = false;
	return process;
}

void lineage_finish(struct lineage *lineage)
{
	struct lineage_task *tasks = lineage->tasks;

	for (u32 i = 0; i < lineage->count; i++) {
		u32 process = tasks[i].is_reused ? i : tasks[i].process;

		tasks[i].has_changed |= tasks[i].is_reused;
		if (tasks[i].has_ended && !tasks[i].is_reused)
			continue;
		for (; !tasks[process].is_needed; process = tasks[process].parent)
			tasks[process].is_needed = true;
	}
}
