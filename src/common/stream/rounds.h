/*
 * The rule that orders a stream. perf record drains one CPU's buffer after
 * another, so records arrive out of order, and it ends each pass with
 * FINISHED_ROUND. Whatever was older than a record of one pass has been
 * drained by the end of the next:
 *
 *	After a FINISHED_ROUND, no record is older than the newest one seen
 *	before the previous FINISHED_ROUND.
 */
#pragma once

#include "format/off_cpu.h"

struct rounds {
	u64 newest;	  /* The newest real time seen so far. */
	u64 next_horizon; /* The newest time seen before the last FINISHED_ROUND. */
	u64 horizon;	  /* No record still to come is older than this time. */
};

static inline void rounds_note(struct rounds *rounds, u64 time)
{
	if (time > rounds->newest && likely(!time_is_made_up(time)))
		rounds->newest = time;
}

static inline void rounds_finish(struct rounds *rounds)
{
	rounds->horizon = rounds->next_horizon;
	rounds->next_horizon = rounds->newest;
}
