/*
 * The recorded machine at the time of the last queued item that was applied, with every live JIT
 * function as a mapping. This decides which of those functions the output gets.
 */
#pragma once

#include "injection.h"

/* Each choice includes the ones before it. */
enum function_choice {
	SAMPLED_FUNCTIONS,
	LIVE_FUNCTIONS, /* All that are live during the recording, when the hits are unknown. */
	ALL_FUNCTIONS,
};

struct jit_machine {
	struct machine machine;
	struct jit_process *processes;
	u64 nr_begun; /* The number that have been put in `processes`, ended ones included. */
	struct skipped_pid *skipped;
	struct all_used *all_used;
	struct injection injection;
	bool has_stray_code; /* A process not in `processes` has mapped an image or anonymous
				memory. */

	enum function_choice choice;
	bool owes_live_functions; /* Whether injecting all live functions is still to be done. */
	u64 recording_start;	  /* The earliest time in the input so far. */
	u64 earliest;		  /* The earliest time that the rounds already written allow. */
	size_t next_sweep;

	struct mapping *collected;
	size_t nr_collected;
};

void jit_machine_init(struct jit_machine *jit, struct jit_env *env, struct writer *writer,
		      bool swap);
void jit_machine_release(struct jit_machine *jit);

/* Injects at least the functions that `choice` names, from now on. */
void jit_machine_choose(struct jit_machine *jit, enum function_choice choice);

/* Stops injecting into a process that has JIT images already. Returns a dummy mapping object. */
void *jit_machine_skip_pid(struct jit_machine *jit, pid_t pid);

/* Injects all live functions, if that is still to be done and the recording has begun by `time`. */
void jit_machine_catch_up(struct jit_machine *jit, u64 time);

/*
 * Moves to `time`, before a queued item is applied. This can free functions that no process maps.
 */
void jit_machine_advance(struct jit_machine *jit, u64 time);

/* Applies a change of the input. The functions in an anonymous area stay live. */
void jit_machine_apply(struct jit_machine *jit, const struct change *change);

/*
 * Notes an area of anonymous code, or one that was made inaccessible. The functions there are
 * gone if it is inaccessible, or is other memory than before.
 */
void jit_machine_note_area(struct jit_machine *jit, const struct change *area, bool is_accessible);

/* Makes the function that `change` maps live. Returns false if the pid is skipped. */
bool jit_machine_place(struct jit_machine *jit, const struct change *change);

/* Ends the life of the functions in a range. */
void jit_machine_erase(struct jit_machine *jit, pid_t pid, u64 start, u64 end);

/* Copies a range's functions to jit->collected, so that `maps` may then change. */
void jit_machine_collect(struct jit_machine *jit, const struct maps *maps, u64 start, u64 end);

/* Tells whether jit_machine_use() is sure to find no function and no anonymous memory. */
bool jit_machine_is_native(const struct jit_machine *jit, pid_t pid);

static inline bool jit_machine_is_all_native(const struct jit_machine *jit)
{
	return !jit->has_stray_code && !jit->processes;
}

/* Tells whether `pid` is a process with JIT code that began after jit->nr_begun had that value. */
bool jit_machine_has_begun_since(const struct jit_machine *jit, pid_t pid, u64 nr_begun);

/*
 * Injects or hides whatever is needed to name a sample at `address`. Returns a range around the
 * address that needs no more work, with its kind and function. The kind is MAPPING_SPECIAL where
 * nothing is mapped.
 */
struct mapping jit_machine_use(struct jit_machine *jit, pid_t pid, u64 address);

/* Notes that samples might use `address` until `time`, so any function put there is injected. */
void jit_machine_keep_using(struct jit_machine *jit, pid_t pid, u64 address, u64 time);

/* Between these calls, which may nest, samples might use any function of the process. */
void jit_machine_start_using_all(struct jit_machine *jit, pid_t pid);
void jit_machine_stop_using_all(struct jit_machine *jit, pid_t pid);

/* Returns the process from which `pid` has inherited JIT code, or 0. */
pid_t jit_machine_parent(const struct jit_machine *jit, pid_t pid);

/* Tells whether the input maps anonymous code, and not only data, at `address`. */
bool jit_machine_has_code(const struct jit_machine *jit, pid_t pid, u64 address);
