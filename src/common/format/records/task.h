/* FORK, EXIT and COMM records (include/uapi/linux/perf_event.h). */
#pragma once

#include "format/record.h"

struct task {
	pid_t pid, tid;
	pid_t parent_pid, parent_tid; /* Only FORK and EXIT name a parent. */
	const char *comm;	      /* The name in a COMM, which points into the record. */
};

static inline bool record_is_task(const struct record *rec)
{
	return rec->type == RECORD_FORK || rec->type == RECORD_EXIT || rec->type == RECORD_COMM;
}

must_check struct error *task_decode(const struct record *rec, struct task *task);
