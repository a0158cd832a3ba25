/* The state that all stages of pd-inject-jit share. */
#pragma once

#include "format/records/cycles.h"
#include "host/nsinfo.h"
#include "pd-inject-jit/elf/image_store.h"
#include "pd-inject-jit/jitdump/dump_listing.h"
#include "pd-inject-jit/jitdump/named_dumps.h"
#include "pd-inject-jit/replay/queue.h"

struct jit_env {
	struct roots roots, jit_dirs; /* The directories from --root and --jit-dir. */
	struct dump_listing dump_listing;
	struct named_dumps named_dumps;
	struct host host;
	struct pid_namespaces pid_namespaces;
	struct cycle_clock cycles;
	bool has_user_stacks; /* Whether samples copy the stack, so images must be unwindable. */
	bool has_traces;      /* Whether there is AUX data, whose decoder reads the code. */
	bool follows_map;     /* Whether the perf map of a running process has been read. */
	/* The input batch's number, so that /proc and the dumps are read once per batch. */
	u64 poll;

	struct function_store functions;
	struct image_store images;
	struct order queue; /* The replay_items that wait to be replayed in order of time. */
	u64 replayed_until;
};
