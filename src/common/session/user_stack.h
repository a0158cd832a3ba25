/* Unwinds a sample's copy of its user stack through the mappings of its process. */
#pragma once

#include "session/session.h"

/* What unwinding knows about a mapped object. */
struct object_unwinding {
	struct unwind_table *table;    /* This is NULL while the binary has not been found. */
	u64 nr_misses;		       /* How often the table was needed and was missing. */
	const struct binary *searched; /* The binary, as it was identified at the last search. */
	bool had_files;		       /* Whether that binary's files had been found by then. */
	u64 nr_unfinished[NR_UNWIND_ENDS]; /* The stacks that ended in the object, by cause. */
};

/* Returns why the event's stack copies cannot be unwound, or NULL if they can. */
const char *event_unwinding_problem(const struct header *header, const struct event *event);

/* Returns true if the event has no such problem. Otherwise the session will warn of the event. */
bool user_stack_can_unwind(struct session *session, const struct event *event);

/* Returns true if the sample's ip stands in for the kernel's call chain, which was not sampled. */
static inline bool sample_has_only_kernel_ip(const struct record *rec)
{
	return cpumode_is_kernel(record_cpumode(rec)) &&
	       (rec->event->sample_type & (SAMPLE_IP | SAMPLE_CALLCHAIN)) == SAMPLE_IP;
}

struct user_stack {
	enum unwind_end end;
	const struct unwound_frame *frames; /* These are valid until the next stack is unwound. */
	size_t nr_frames;
};

/*
 * Unwinds the stack in a sample of `thread`, and counts how the stack ended. The result has no
 * frames, and ends as UNWIND_WHOLE, if there is nothing to unwind, as in a kernel thread. It also
 * has none if the sample's call chain holds more of the user stack already.
 */
struct user_stack user_stack_unwind(struct session *session, const struct resolved_sample *thread,
				    const struct sample *sample);

/* Returns the caller that a frame-pointer chain skips if `ip` is in an arm64 leaf, or else 0. */
u64 user_stack_leaf_caller(struct session *session, const struct resolved_sample *thread,
			   const struct sample *sample, u64 ip);

/* Reads the object's table, if any sample may need it, before its files are given away. */
void user_stack_read_table(struct session *session, struct mapped_object *object);

void object_unwinding_free(struct object_unwinding *unwinding);
