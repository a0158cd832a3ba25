/* Resolves a sample: finds its thread, and the mapping of each address in its stack. */
#pragma once

#include "session/session.h"

#define MAPPING_CACHE_BITS 11

/* What frames need of a mapping. A gap between mappings is cached too, with no object. */
struct cached_mapping {
	u64 start, size;
	u64 address_space, generation;
	struct mapped_object *object;
	u64 bias; /* A frame's ip minus its offset. */
};

/*
 * A `record` hook may call the next five functions, to look at one record by itself.
 * The frames are valid until the next call that sets any.
 */

/* Fills in all but the frames, for a SAMPLE or a CALLCHAIN_DEFERRED. */
void stack_find_thread(struct session *session, const struct record *rec,
		       const struct sample_id *id, struct resolved_sample *sample);

/* Returns the frame of an address that is in the sample's own cpumode. */
struct frame stack_find_ip(struct session *session, const struct resolved_sample *sample, u64 ip);

/* Returns the frame of an address in the sampled process, even if that was running a guest. */
struct frame stack_find_user_ip(struct session *session, const struct resolved_sample *sample,
				u64 ip);

/* Sets the frames that a SAMPLE holds or unwinds to. `fields` must reach any branch stack. */
void stack_set_frames(struct session *session, struct resolved_sample *sample, u64 ip,
		      const struct span *fields);

/* Sets the frames to those of a deferred call chain. */
void stack_set_user_frames(struct session *session, struct resolved_sample *sample,
			   struct span chain);

/* The session calls these three, which lead to its `sample` hook. */
must_check struct error *stack_take_sample(struct session *session, const struct record *rec);
must_check struct error *stack_take_chain(struct session *session, const struct record *rec);
deferred_handler stack_join;

static inline bool event_has_branch_callstack(const struct event *event)
{
	return (event->sample_type & SAMPLE_BRANCH_STACK) &&
	       (event->branch_sample_type & BRANCH_CALL_STACK);
}

/* An event with a fixed period may leave the period out of its samples. */
static inline u64 sample_period(const struct record *rec, const struct sample_id *id)
{
	return rec->event->sample.period ? id->period :
					   attr_get(&rec->event->attr, ATTR_SAMPLE_PERIOD);
}
