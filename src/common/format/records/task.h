/* FORK, EXIT, COMM and SWITCH_CPU_WIDE records (include/uapi/linux/perf_event.h). */
#pragma once

#include "format/record.h"

struct task {
	pid_t pid, tid;
	pid_t parent_pid, parent_tid; /* Only FORK and EXIT name a parent. */
	bool is_exec;		      /* The COMM is that of an exec. */
	bool has_time; /* The oldest FORK and EXIT records have no time of their own. */
	u64 time;
	const char *comm; /* The name in a COMM, which points into the record. */
};

static inline bool record_is_task(const struct record *rec)
{
	return rec->type == RECORD_FORK || rec->type == RECORD_EXIT || rec->type == RECORD_COMM;
}

must_check struct error *task_decode(const struct record *rec, struct task *task);

/* Decodes the next or previous thread of a SWITCH_CPU_WIDE. Returns false if it is malformed. */
static inline bool switch_decode(const struct record *rec, pid_t *pid, pid_t *tid)
{
	struct cursor c = record_body(rec);

	*pid = (pid_t)cursor_u32(&c);
	*tid = (pid_t)cursor_u32(&c);
	return !c.overrun;
}
