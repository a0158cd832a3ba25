/*
 * The times at which a process had samples whose addresses were not all listed.
 *
 * Most processes have no JIT code, so listing their frames would be wasted work. Until a process
 * shows a sign of JIT code, only the span of its samples is queued. The sign may come late, from
 * another CPU's buffer. Then every function that was live in that span is injected.
 */
#pragma once

#include "format/sample_run.h"
#include "pd-inject-jit/replay/queue.h"

#define NR_UNLISTED_SLOTS 1024

/* The spans that still grow, and are not queued yet. A zeroed struct is empty. */
struct unlisted_spans {
	struct unlisted_span {
		pid_t pid;
		u64 first, last; /* `last` is 0 in a free slot. */
	} slots[NR_UNLISTED_SLOTS], *used[NR_UNLISTED_SLOTS];
	size_t nr_used;
};

must_check struct error *unlisted_note(struct unlisted_spans *spans, struct order *queue,
				       const struct sample_run *run);

/* Queues each span as a REPLAY_UNLISTED_START and a REPLAY_UNLISTED_END. */
must_check struct error *unlisted_flush(struct unlisted_spans *spans, struct order *queue);
