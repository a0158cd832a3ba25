/*
 * A runtime is a process that may have JIT code: it has mapped a jitdump or executable
 * anonymous memory, or was forked from a runtime. It ends with its exit or exec. Runtimes are
 * updated as records arrive, ahead of the replay.
 */
#pragma once

#include "anon_areas.h"
#include "kinds.h"
#include "perf_map.h"

struct runtime {
	struct nsinfo ns;
	struct mmap_trailer trailer;
	const struct runtime_kind *kind; /* The kind that its binaries show, or NULL. */
	pid_t parent_pid;		 /* The runtime that it was forked from, or 0. */
	u64 since;     /* The time of the record that showed it to be a runtime. */
	u64 last_seen; /* The time of its latest marker, code mapping or fork. */
	u64 ended_at;  /* The time of its exit or exec in the stream, or 0. */
	bool only_leader_exited;

	bool is_running;
	u64 checked_in_poll;

	struct anon_areas anonymous;
	struct perf_map map;
	u64 map_applies_from;
	u64 map_known_until, map_checked_in_poll;
	bool map_has_appeared;
	bool was_sampled, is_done;
	bool was_replayed;    /* Whether the replay has passed its end. */
	bool is_idle;	      /* Whether it is off the table's active list, done but alive. */
	size_t nr_open_dumps; /* The dumps that must be read before its perf map. */
	bool has_marker, has_dump;
	bool dump_is_cut;    /* Whether it ended without writing all of its dump. */
	bool child_has_dump; /* Whether a child of it started a dump without an exec. */
	bool has_shared_code;

	size_t references; /* One for the table, and one for each dump that lists it as a child. */
	size_t index;	   /* Its place in the table's list of all runtimes. */
	UT_hash_handle hh;
};

struct runtime *runtime_new(struct jit_env *env, const struct record *rec, pid_t pid);
/* Frees the runtime's mappings. The replay must have passed the runtime's end. */
void runtime_free_maps(struct runtime *runtime);
void runtime_put(struct runtime *runtime);

/* Notes a FORK, EXEC or EXIT that has the runtime's pid. */
void runtime_note_change(struct runtime *runtime, const struct change *change);

/* Tells whether the process may still write its files. Asks /proc once per poll. */
bool runtime_is_running(struct runtime *runtime, struct jit_env *env);

/* Returns true once, when a running process is first seen to have written a perf map. */
bool runtime_map_has_appeared(struct runtime *runtime, struct jit_env *env);

enum poll_urgency {
	CAN_WAIT,
	OVERDUE, /* --max-delay has passed, so use what has been written. */
	LAST_CHANCE,
};

/*
 * Reads and queues the new lines of the perf map. If a running process may not have written all
 * of its lines, lowers `*known_until` to the time from which names depend on those.
 */
must_check struct error *runtime_advance(struct runtime *runtime, struct jit_env *env,
					 enum poll_urgency urgency, u64 *known_until);
