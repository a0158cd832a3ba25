/*
 * --weight off-cpu: the time from when a thread blocks until it runs again.
 *
 * The samples of perf record --off-cpu state that time themselves. Otherwise SWITCH records or
 * sched_switch samples give the times, and the sample that was taken at the switch gives the stack.
 */
#pragma once

#include "session/session.h"

struct capture;

/* Where a field lies in a tracepoint's raw data. */
struct raw_field {
	unsigned int offset, size;
};

/* A zeroed structure is ready for a capture's first record. */
struct waits {
	struct capture_event *event; /* This is NULL until the capture's events have been seen. */
	u8 *roles;		     /* The enum event_role of each of the header's events. */
	size_t nr_roles;
	bool has_stated_times, has_switch_stacks;
	struct raw_field prev_state, next_pid;

	struct waiting_thread *threads;
	u64 nr_switches, nr_unended;
};

/* These are a session's hooks. Their state is a struct capture. */
must_check struct error *waits_take_record(void *state, const struct record *rec);
must_check struct error *waits_take_sample(void *state, const struct resolved_sample *sample);

/* Says what the capture lacked, and frees capture->waits. */
void waits_finish(struct capture *capture);
