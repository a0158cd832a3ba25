/*
 * Puts binaries into the cache. Copying, searching and downloading can take long,
 * and perf record loses samples when its reader stalls, so a thread does them.
 */
#pragma once

#include "base/os/worker.h"
#include "buildid/finder.h"

/* Between keeper_start() and keeper_finish(), all of this and the shelves are the thread's. */
struct keeper {
	struct finder *finder;
	struct worker worker;
	u64 nr_copied;
	struct error *cache_error; /* the first; the stream goes on */
};

/* At most `backlog` binaries wait with their files open. */
must_check struct error *keeper_start(struct keeper *keeper, size_t backlog);

/* Takes over the files, if any. A binary that had none may come again. */
void keeper_keep(struct keeper *keeper, struct binary *binary, struct binary_files files);

/* Waits for the thread. Returns the cache's first failure. */
must_check struct error *keeper_finish(struct keeper *keeper);

/* Afterwards: tells what became of a binary that was hit, and forgets any. */
void keeper_account_for(const struct keeper *keeper, struct binary *binary);
