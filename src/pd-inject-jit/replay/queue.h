/* What waits its turn in time. */
#pragma once

#include "machine/change.h"
#include "stream/order.h"

enum step_kind {
	STEP_CHANGE,   /* that the stream told of; for a marker, with its dump */
	STEP_FUNCTION, /* from a dump */
	STEP_TABLES,   /* an image's unwinding tables */
	STEP_PERF_MAP, /* the runtime's map applies from here on */
	STEP_SAMPLES,  /* not a struct step, but a struct sample_run */
};

struct step {
	enum step_kind kind;

	/*
	 * For a function or tables, a MAP whose object is a struct jit_image and whose
	 * pgoff is a position in that. Its pid and tid are as the dump gives them.
	 */
	struct change change;
	struct dump *dump;
	struct runtime *runtime;
	u64 moved_from; /* if the function is not new, its old address */
};

must_check static inline struct error *step_push(struct order *steps, const struct step *step)
{
	return order_push(steps, step->change.time, step, sizeof(*step));
}
