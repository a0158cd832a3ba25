/* --folded: each distinct stack of one event, and its weight. */
#pragma once

#include "selection.h"
#include "session/session.h"
#include "stack_counts.h"

struct folded {
	struct session *session;
	struct selection *selection;
	bool by_period; /* A sample weighs its period, not 1. */

	struct stack_counts counts;
	struct machine_event *chosen; /* For each machine, the first event that has samples. */
	struct buffer key;
	bool has_stack_copies;
};

void folded_init(struct folded *folded, struct session *session, struct selection *selection,
		 bool by_period);
void folded_add(struct folded *folded, const struct resolved_sample *sample);

/* Prints the stacks in order, and frees everything. */
void folded_finish(struct folded *folded, struct printer *printer);
