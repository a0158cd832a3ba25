#include "machine/change.h"

must_check static struct error *decode_mapping(const struct record *rec, struct change *change,
					       struct mmap *mmap)
{
	struct error *err = mmap_decode(rec, mmap);

	if (err)
		return err;
	change->kind = CHANGE_MAP;
	change->pid = cpumode_is_kernel(record_cpumode(rec)) ? KERNEL_PID : mmap->pid;
	change->tid = mmap->tid;
	change->mapping = (struct mapping){
		.start = mmap->start,
		.end = range_end(mmap->start, mmap->size),
		.pgoff = mmap->pgoff,
		.since = rec->time,
		.kind = mmap_kind(mmap),
		/* Newer perf maps the kernel with no protection bits at all. */
		.is_data = change->pid != KERNEL_PID && !mmap_is_executable(mmap),
	};
	return NULL;
}

static enum change_kind task_change(const struct record *rec, const struct task *task)
{
	if (rec->type == RECORD_EXIT)
		return CHANGE_EXIT;
	if (rec->type == RECORD_COMM)
		return task->is_exec ? CHANGE_EXEC : CHANGE_THREAD;
	return task->pid == task->parent_pid ? CHANGE_THREAD : CHANGE_FORK;
}

void change_set_task(struct change *change, const struct record *rec, const struct task *task)
{
	change->kind = task_change(rec, task);
	change->pid = task->pid;
	change->tid = task->tid;
	/* perf makes up a FORK for each process already running, and then lists its mappings. */
	change->parent_pid = rec->misc & MISC_FORK_SYNTHESIZED ? -1 : task->parent_pid;
}

must_check static struct error *decode(const struct record *rec, pid_t machine,
				       struct change *change, struct mmap *mmap)
{
	struct error *err;
	struct task task;

	memset(change, 0, sizeof(*change));
	change->time = rec->time;
	change->machine = machine;
	if (record_is_mmap(rec))
		return decode_mapping(rec, change, mmap);
	if (!record_is_task(rec))
		return NULL;
	if (!(err = task_decode(rec, &task)))
		change_set_task(change, rec, &task);
	return err;
}

struct error *change_decode(const struct record *rec, struct change *change, struct mmap *mmap)
{
	struct error *err = decode(rec, HOST_MACHINE, change, mmap);

	if (record_is_from_guest(rec) ||
	    (record_is_mmap(rec) && record_cpumode(rec) == CPUMODE_KERNEL))
		change->kind = CHANGE_NONE;
	return err;
}

struct error *change_decode_any(const struct header *header, const struct record *rec,
				struct change *change, struct mmap *mmap)
{
	struct error *err = decode(rec, header_machine(header, rec), change, mmap);

	if (change->kind == CHANGE_EXIT && header->has_off_cpu)
		change->kind = CHANGE_NONE;
	return err;
}
