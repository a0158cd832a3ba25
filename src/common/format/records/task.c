#include "format/records/task.h"

struct error *task_decode(const struct record *rec, struct task *task)
{
	struct cursor c = record_body(rec);

	*task = (struct task){ .pid = (pid_t)cursor_u32(&c) };
	if (rec->type != RECORD_COMM)
		task->parent_pid = (pid_t)cursor_u32(&c);
	task->tid = (pid_t)cursor_u32(&c);
	if (rec->type == RECORD_COMM)
		task->comm = cursor_string(&c);
	else
		task->parent_tid = (pid_t)cursor_u32(&c);
	task->is_exec = rec->type == RECORD_COMM && (rec->misc & MISC_COMM_EXEC);
	task->has_time = rec->type != RECORD_COMM && c.left >= sizeof(u64);
	if (task->has_time)
		task->time = cursor_u64(&c);
	return c.overrun ? record_error(rec, "the record is too short") : NULL;
}
