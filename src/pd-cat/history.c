#include "history.h"

#include "format/records/task.h"

struct thread_names {
	u64 key;
	const struct naming **namings;
	size_t count;
	UT_hash_handle hh;
};

static void life_free(struct life *life)
{
	free(life->births);
	free(life->program);
	free(life);
}

static void thread_free(struct thread_names *thread)
{
	free(thread->namings);
	free(thread);
}

static bool is_fork(const struct naming *naming)
{
	return naming->parent_tid != -1;
}

void history_release(struct history *history)
{
	HASH_RELEASE(history->lives, life_free);
	HASH_RELEASE(history->threads, thread_free);
	for (size_t i = 0; i < history->nr_namings; i++)
		if (!is_fork(&history->namings[i]))
			free(history->namings[i].comm);
	free(history->namings);
	*history = (struct history){ 0 };
}

struct life *history_find(const struct history *history, pid_t pid)
{
	struct life *life = history->recent;

	if (!life || life->pid != pid)
		HASH_FIND_INT(history->lives, &pid, life);
	return life;
}

struct life *history_see(struct history *history, pid_t pid, u64 time)
{
	struct life *life = history_find(history, pid);

	if (!life) {
		life = xzalloc(sizeof(*life));
		life->pid = pid;
		life->first = UINT64_MAX;
		HASH_ADD_INT(history->lives, pid, life);
	}
	if (time) {
		life->first = MIN(life->first, time);
		life->last = MAX(life->last, time);
	}
	return history->recent = life;
}

void history_note_task(struct history *history, const struct record *rec, pid_t machine, u64 serial)
{
	struct task task;
	auto_error struct error *err = task_decode(rec, &task);
	struct naming naming = { { rec->time, serial }, machine, task.pid, task.tid, -1, -1 };
	struct life *life;
	bool is_birth;

	if (err)
		return;
	life = machine == HOST_MACHINE ? history_see(history, task.pid, rec->time) : NULL;
	if (rec->type == RECORD_EXIT)
		return;

	if (rec->type == RECORD_COMM) {
		naming.comm = xstrdup(task.comm);
		is_birth = rec->misc & MISC_COMM_EXEC;
	} else {
		naming.parent_pid = task.parent_pid;
		naming.parent_tid = task.parent_tid;
		is_birth = task.pid != task.parent_pid && !(rec->misc & MISC_FORK_SYNTHESIZED);
		naming.inherits_mappings = life && is_birth;
	}
	if (life && is_birth && rec->time)
		ARRAY_APPEND(life->births, life->nr_births, rec->time);
	ARRAY_APPEND(history->namings, history->nr_namings, naming);
}

void history_note_mapping(struct history *history, const struct mmap *mmap, u64 time)
{
	struct life *life = history_see(history, mmap->pid, time);

	if (mmap_kind(mmap) != MAPPING_FILE || (life->program && life->program_time <= time))
		return;
	free(life->program);
	life->program = xstrdup(mmap->path);
	life->program_start = mmap->start;
	life->program_time = time;
}

static u64 thread_key(pid_t machine, pid_t tid)
{
	return (u64)(u32)machine << 32 | (u32)tid;
}

static struct thread_names *find_thread(const struct history *history, u64 key)
{
	struct thread_names *thread;

	HASH_FIND(hh, history->threads, &key, sizeof(key), thread);
	return thread;
}

static int compare_namings(const void *left, const void *right)
{
	const struct naming *a = left, *b = right;

	return moment_before(b->at, a->at) - moment_before(a->at, b->at);
}

void history_seal(struct history *history)
{
	for (struct life *life = history->lives; life; life = life->hh.next)
		if (life->nr_births)
			qsort(life->births, life->nr_births, sizeof(u64), compare_u64);
	if (history->nr_namings)
		qsort(history->namings, history->nr_namings, sizeof(struct naming),
		      compare_namings);
	for (size_t i = 0; i < history->nr_namings; i++) {
		struct naming *naming = &history->namings[i];
		struct thread_names *thread =
			find_thread(history, thread_key(naming->machine, naming->tid));

		if (is_fork(naming))
			naming->comm = (char *)history_comm(history, naming->machine,
							    naming->parent_tid, naming->at);
		if (!thread) {
			thread = xzalloc(sizeof(*thread));
			thread->key = thread_key(naming->machine, naming->tid);
			HASH_ADD(hh, history->threads, key, sizeof(thread->key), thread);
		}
		ARRAY_APPEND(thread->namings, thread->count, naming);
	}
}

const char *history_comm(const struct history *history, pid_t machine, pid_t tid, struct moment at)
{
	const struct thread_names *thread = find_thread(history, thread_key(machine, tid));
	size_t low = 0, high = thread ? thread->count : 0;

	while (low < high) {
		size_t middle = low + (high - low) / 2;

		if (moment_before(thread->namings[middle]->at, at))
			low = middle + 1;
		else
			high = middle;
	}
	if (low)
		return thread->namings[low - 1]->comm;
	return tid ? NULL : "swapper";
}

void history_need(struct history *history, pid_t pid, u64 time)
{
	struct life *life = history_see(history, pid, 0);

	life->is_needed = true;
	life->needed_until = MAX(life->needed_until, time);
}

void history_need_ancestors(struct history *history)
{
	for (size_t i = history->nr_namings; i--;) {
		const struct naming *fork = &history->namings[i];
		const struct life *child = history_find(history, fork->pid);

		if (fork->inherits_mappings && child->is_needed &&
		    fork->at.time <= child->needed_until)
			history_need(history, fork->parent_pid, fork->at.time);
	}
}
