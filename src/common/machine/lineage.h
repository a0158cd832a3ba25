/*
 * A quick look at which processes have ended, and which were forked from which. Following a
 * process's names and mappings (needs.h) takes many times as long, and most do not call for it:
 * they are short and leave no child, or they have done nothing since they were last followed.
 */
#pragma once

#include "format/header/header.h"

/* A thread. The one whose tid is the pid also stands for its process. */
struct lineage_task {
	u64 key;
	u32 next; /* The next task in its hash chain. Here and below, 0 is no task. */
	u32 process, parent;
	bool has_ended;
	bool is_reused; /* Its number, or that of a thread or a child, has had several uses. */

	/* These flags are for a process. */
	bool is_needed;	  /* It has not ended, or a descendant has not. */
	bool has_changed; /* It has a new record, or a child, whose needs may have changed. */
};

struct lineage {
	struct lineage_task *tasks;
	u32 count;
	u32 *chains;
	unsigned int bits;
};

void lineage_init(struct lineage *lineage, size_t nr_records);
void lineage_release(struct lineage *lineage);

/*
 * Notes an MMAP, MMAP2, FORK, COMM, EXIT or NAMESPACES, in order of time. An EXIT that `is_recent`
 * does not end its thread. Returns the index of the record's process in `tasks`.
 */
u32 lineage_note(struct lineage *lineage, const struct record *rec, pid_t machine, bool is_recent);

/* Sets `is_needed`, after the last record. In any doubt, a process is needed and has changed. */
void lineage_finish(struct lineage *lineage);
