/* Follows one jitdump, from its MMAP record until nothing more can be written to it. */
#pragma once

#include "align_clock.h"
#include "function_info.h"
#include "pd-inject-jit/replay/v8_builtins.h"

enum jitdump_state {
	JITDUMP_CHOOSING, /* It is not yet known which candidate file is the dump. */
	JITDUMP_READING,
	JITDUMP_DRAINED, /* No writer is running and all is read, but a child may yet appear. */
	JITDUMP_CLOSED,
};

/* How a dump that can no longer grow ends. */
enum jitdump_ending {
	ENDS_WHOLE,
	ENDS_BEFORE_HEADER,
	ENDS_INSIDE_RECORD,
};

struct jitdump_stats {
	u64 injected, malformed;
	u64 unknown_pid; /* Functions that could belong to any of several children. */
	u64 late;	 /* Functions whose round had already passed. */
};

struct jitdump {
	enum jitdump_state state;
	struct jit_marker marker;
	struct marker_files candidates;
	struct jitdump_file file;
	struct jitdump_header header;
	struct jitdump_clock clock;
	struct jitdump_stats stats;
	enum jitdump_ending ending;

	/* Processes that are forked from the runtime may write to its dump too. */
	struct runtime **children;
	size_t nr_children;
	bool has_had_children;
	u64 parent_wrote_at; /* The time of the newest function that has the dump's own pid. */
	u64 child_wrote_at;  /* The time of the newest function that has another process's pid. */
	bool is_corrupt;     /* Whether unrelated processes wrote to the file at once. */

	u64 next_record; /* The next record's offset, or 0 until the header has been read. */
	u32 last_type;
	u64 read_up_to;	     /* The capture time up to which all functions have been read. */
	u64 queued_until;    /* The latest time of any record that has been read. */
	u64 drained_in_poll; /* The last poll that reached the file's end. */

	/* These records describe the next functions, which a later read may bring. */
	struct function_info info;
	struct code_source source;
	struct binary_copy binary_copy;
};

/* Copies `marker`, and takes over `candidates`, which has at least one file. */
struct jitdump *jitdump_new(const struct jit_marker *marker, struct marker_files candidates);
void jitdump_close(struct jitdump *dump);
void jitdump_free(struct jitdump *dump);

/* Notes a fork. If `parent` may write to the dump, so may `child`. */
void jitdump_note_fork(struct jitdump *dump, const struct runtime *parent, struct runtime *child);

/*
 * Queues the dump's functions up to the time `wanted`. If older functions may still be
 * written, lowers `*known_until` to the time up to which none is missing.
 */
must_check struct error *jitdump_advance(struct jitdump *dump, struct jit_env *env,
					 enum poll_urgency urgency, u64 wanted, u64 *known_until);
