/* Delivers a stream's records in order of time, as perf does: a round at a time (rounds.h). */
#pragma once

#include "format/header/header.h"
#include "stream/order.h"
#include "stream/rounds.h"

/*
 * The record is valid only during the call. If an attr came while it waited, it may have another
 * event than when it was added, or none.
 */
typedef must_check struct error *record_handler(void *context, const struct record *rec);

struct ordered_events {
	const struct header *header;
	record_handler *deliver;
	void *context;
	bool keeps_stream_order; /* If the owner sets this, no record is queued. */
	struct order queue;
	struct rounds rounds;
};

void ordered_events_init(struct ordered_events *oe, const struct header *header,
			 record_handler *deliver, void *context);
void ordered_events_release(struct ordered_events *oe);

/* Delivers the queued records that are no later than `time`, which may be END_OF_TIME. */
must_check struct error *ordered_events_flush(struct ordered_events *oe, u64 time);

/* Queues a record that has a time, and delivers any other at once. */
must_check struct error *ordered_events_add(struct ordered_events *oe, const struct record *rec);

/* Call this instead for a record that is not wanted, since its time still counts for the rounds. */
static inline void ordered_events_skip(struct ordered_events *oe, const struct record *rec)
{
	rounds_note(&oe->rounds, rec->time);
}
