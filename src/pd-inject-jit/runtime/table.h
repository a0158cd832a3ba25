/* The runtimes and their dumps, found from the records as these arrive. */
#pragma once

#include "pd-inject-jit/jitdump/jitdump.h"
#include "pd-inject-jit/replay/queue.h"

/* All zero is empty. Steps point at runtimes and dumps, so all stay until the end. */
struct sources {
	struct runtime **runtimes, **active_runtimes, *by_pid;
	size_t nr_runtimes, nr_active_runtimes;
	struct dump **dumps, **open_dumps;
	size_t nr_dumps, nr_open_dumps;

	size_t nr_unsampled; /* runtimes that are yet to be seen awake */
	pid_t last_sampled;
};

void sources_release(struct sources *sources);

/* The latest runtime with this pid, or NULL. */
struct runtime *sources_find(const struct sources *sources, pid_t pid);

/*
 * Takes note of a change, and sets step->dump if it is a marker. Returns true if it
 * shortened the mapping.
 */
bool sources_note(struct sources *sources, struct context *context, const struct record *rec,
		  const struct mmap *mmap, struct step *step);

void sources_note_sampled(struct sources *sources, pid_t pid);

/* Pushes the steps up to `*known`, and lowers that to where no more can come. */
must_check struct error *sources_advance(struct sources *sources, struct context *context,
					 enum urgency urgency, u64 *known);
