/*
 * Puts binaries into the cache. Copying, searching and downloading can take long,
 * and perf record loses samples when its reader stalls, so a thread does them.
 * Kernels have a second thread, since reading /proc/kallsyms takes as long as all the copying.
 */
#pragma once

#include "base/os/worker.h"
#include "buildid/finder.h"

struct cache_writer {
	struct finder *finder;
	const struct cache *cache;
	struct worker worker, kernel_worker;

	pthread_mutex_t
		lock; /* Guards the fields below, and the finder's search_dirs and client. */
	u64 nr_copied;
	struct error *cache_error; /* The first failure to write. It does not stop the stream. */
};

/* Initializes the writer. At most `backlog` binaries will wait with their files open. */
must_check struct error *cache_writer_start(struct cache_writer *writer, struct finder *finder,
					    size_t backlog);

/* Queues the binary and takes over its files. A binary without files may be added again. */
void cache_writer_add(struct cache_writer *writer, struct binary *binary, struct binary_files files,
		      enum elf_form form);

/* Waits for the threads. Returns the cache's first failure. */
must_check struct error *cache_writer_finish(struct cache_writer *writer);

/* Reports what became of a binary that was added and hit. It must have no jobs left. */
void cache_writer_report(const struct cache_writer *writer, const struct binary *binary);
