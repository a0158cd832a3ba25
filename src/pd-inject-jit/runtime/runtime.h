/*
 * A process that may have JIT code: one that has mapped a dump or executable
 * anonymous memory, or was forked from such. It ends with its exit or exec.
 * All this is known in order of arrival, ahead of the steps.
 */
#pragma once

#include "anon_areas.h"
#include "perf_map.h"

struct runtime {
	struct nsinfo ns;
	struct record_model model; /* for its perf map's images */
	u64 since;		   /* the record that made it known */
	u64 newest_evidence;	   /* the latest of its markers and anonymous mappings */
	u64 ended_at;		   /* as the stream tells; 0 until then */
	bool only_leader_exited;

	bool is_running;
	u64 checked_in_batch;

	struct anonymous_areas anonymous;
	struct perf_map map;
	u64 map_applies_from;
	bool was_sampled, is_done;
	bool is_idle;	      /* done but not ended: rounds pass it by until a record concerns it */
	size_t nr_open_dumps; /* of its own */
	bool has_dump;

	UT_hash_handle hh;
};

struct runtime *runtime_new(struct context *context, const struct record *rec, pid_t pid);
/* Frees its mappings, once the steps have been played past its end. */
void runtime_retire(struct runtime *runtime);
void runtime_free(struct runtime *runtime);

/* Tells it of a FORK, EXEC or EXIT with its pid. */
void runtime_note_change(struct runtime *runtime, const struct change *change);

/* May it still write? Asks /proc once per batch; what is read afterwards is complete if not. */
bool runtime_is_running(struct runtime *runtime, struct context *context);

enum urgency {
	CAN_WAIT,
	OVERDUE, /* take what there is for now */
	LAST_CHANCE,
};

/*
 * A perf map has no times, so it is read when its process has gone. Lowers
 * `*known` to where the names depend on a map that is still to be read.
 */
must_check struct error *runtime_advance(struct runtime *runtime, struct context *context,
					 enum urgency urgency, u64 *known);
