/* A perf map names only the anonymous memory that has no better name. */
#pragma once

#include "mmap_writer.h"
#include "pd-inject-jit/runtime/runtime.h"

struct map_filler {
	struct mapper *mapper;
	struct map_owner *owners;
	u64 nr_placed;
};

void map_filler_release(struct map_filler *filler);

/* The runtime's map applies from `time` on, unless it is of an earlier process. */
void map_filler_adopt(struct map_filler *filler, struct host *host, const struct runtime *runtime,
		      u64 time);

/* The pid is now another program's. */
void map_filler_forget(struct map_filler *filler, pid_t pid);

/* Names what it can of the range that `change` maps. */
void map_filler_fill(struct map_filler *filler, struct change change);
