/* Decides under which of the profile's events the samples of a capture's event count. */
#pragma once

#include "capture.h"

struct event_slot {
	const char *name; /* The name, which the parts of a hybrid event share. */
	const char *bare_name;
	u64 repeat;
	bool is_wanted;
	struct capture_event *event; /* This is NULL until the event has a sample. */
};

/* Returns what is known of the event. Slots are made when a sample needs one. */
struct event_slot *capture_slot(struct capture *capture, const struct event *event);

/* Returns the capture's entry for the profile's event that `slot` names. */
struct capture_event *capture_findnew_event(struct capture *capture, const struct event_slot *slot,
					    size_t index);

/* Returns where the event's samples count, or NULL if --event leaves them out. */
static inline struct capture_event *capture_event_of(struct capture *capture,
						     const struct event *event)
{
	struct event_slot *slot = likely(event->index < capture->nr_slots) ?
					  &capture->slots[event->index] :
					  capture_slot(capture, event);

	if (unlikely(!slot->event) && slot->is_wanted)
		slot->event = capture_findnew_event(capture, slot, event->index);
	return slot->event;
}

/* Adds the capture's events to the profile's, and frees them. Hold the profile's lock. */
void capture_finish_events(struct capture *capture);
