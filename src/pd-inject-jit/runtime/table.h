/* Finds the runtimes and their jitdumps from the records, as those arrive. */
#pragma once

#include "pd-inject-jit/jitdump/jitdump.h"

/* Dumps, and runtimes with files, stay after their end until forget_ended() frees them. */
struct runtime_table {
	struct runtime **all, **active, *by_pid;
	size_t count, nr_active;
	struct runtime **ended; /* Ended runtimes with files, whose exits are still queued. */
	size_t nr_ended;
	u64 ended_checked_at; /* env->replayed_until when `ended` was last checked. */
	struct jitdump **dumps, **open_dumps;
	size_t nr_dumps, nr_open_dumps;

	struct recent_kinds recent_kinds;
	size_t nr_unsampled;
	pid_t last_sampled;
};

void runtimes_release(struct runtime_table *runtimes);

/* Returns the latest runtime with this pid, or NULL. */
struct runtime *runtimes_find(const struct runtime_table *runtimes, pid_t pid);

/* Tells whether the process is a runtime, or has mapped the binary of one. */
bool runtimes_may_have(const struct runtime_table *runtimes, pid_t pid);

/*
 * Notes the item's change, and sets item->dump for a marker. If the item's mapping is to be
 * trimmed, returns the parts that replace it (anon_areas.h), which the caller must release.
 */
struct maps *runtimes_note(struct runtime_table *runtimes, struct jit_env *env,
			   const struct record *rec, const struct mmap *mmap,
			   struct replay_item *item);

/* Takes out a runtime that is neither in `active` nor in `ended`. */
void runtimes_remove(struct runtime_table *runtimes, struct runtime *runtime);

void runtimes_note_sampled(struct runtime_table *runtimes, pid_t pid);

/* Queues functions up to `*known_until`, and lowers that time if older ones may still come. */
must_check struct error *runtimes_advance(struct runtime_table *runtimes, struct jit_env *env,
					  enum poll_urgency urgency, u64 *known_until);
