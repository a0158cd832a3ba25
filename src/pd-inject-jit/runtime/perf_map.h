/*
 * Reads /tmp/perf-PID.map, which has a line "START SIZE NAME" for each function, but no times
 * and no code. Where lines overlap, the later line wins.
 */
#pragma once

#include "pd-inject-jit/env.h"

struct perf_map {
	int own_tmp; /* The /tmp directory in the process's root, or -1. */
	int fd;
	char *path;	     /* The map's name in messages, or NULL if none was opened. */
	const char *problem; /* Why an existing map could not be opened, or NULL. */
	struct stat status;

	u64 next_line; /* The file offset of the first unread line. */
	u64 nr_malformed;
	struct maps *entries; /* The functions, as mappings. */
	bool was_applied;     /* The replay has seen all the entries but those in `fresh`. */
	struct maps *fresh;
	unsigned int ending; /* A hash of the last bytes read, which shows a rewritten map. */
	s64 next_search;     /* The CLOCK_MONOTONIC time before which it is not searched for. */
	struct code_source source;
};

void perf_map_init(struct perf_map *map, const struct nsinfo *ns);
void perf_map_close(struct perf_map *map);
void perf_map_release(struct perf_map *map);

/*
 * Opens the map of a running process, if that process has written it. Returns true if the map
 * ends with a whole line, which it hardly ever does while its writer has more in a buffer.
 */
bool perf_map_is_flushed(struct perf_map *map, struct jit_env *env, const struct nsinfo *ns);

/* Returns true if the open map was last written before `time`, which is on the capture's clock. */
bool perf_map_predates(const struct perf_map *map, struct host *host, s64 time);

/*
 * Finds the map, and makes functions of its new lines. Returns true if there were any. A last
 * line with no newline is read only if the map `is_complete`.
 */
bool perf_map_read(struct perf_map *map, struct jit_env *env, const struct nsinfo *ns,
		   const struct mmap_trailer *trailer, bool is_complete);
