/* Replays the queue at each FINISHED_ROUND, and decides whether to pass that record on. */
#pragma once

#include "injector.h"

/* --max-delay is checked this often while no input comes. */
#define IDLE_MS 50

must_check struct error *withholding_take_round(struct injector *injector,
						const struct record *rec);

/* These filter hooks write the names that cannot wait for a round. `state` is the injector. */
must_check struct error *withholding_after_batch(void *state);
must_check struct error *withholding_on_idle(void *state);

/* Replays the queue up to a time, dating new mappings to suit the rounds that have passed. */
must_check struct error *withholding_replay(struct injector *injector, u64 until);
