/*
 * /tmp/perf-PID.map: a line "START SIZE NAME" for each function, with no times
 * and no code. Where lines overlap, the later one counts.
 */
#pragma once

#include "pd-inject-jit/env.h"

struct perf_map {
	int own_tmp; /* /tmp in the process's root, or -1 */
	int fd;
	char *path;	     /* for messages */
	const char *problem; /* why none was opened, unless there just is none */
	struct stat status;

	u64 next_line; /* its offset */
	u64 nr_malformed;
	struct maps *entries; /* each object is a struct jit_image */
};

void perf_map_init(struct perf_map *map, const struct nsinfo *ns);
void perf_map_close(struct perf_map *map);
void perf_map_release(struct perf_map *map);

/*
 * Looks for the map, and makes images of what it has gained. Unless it
 * `is_complete`, a last line with no end is left. Returns true if there was more.
 */
bool perf_map_read(struct perf_map *map, struct context *context, const struct nsinfo *ns,
		   const struct record_model *model, bool is_complete);
