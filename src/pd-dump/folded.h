/* --folded: each distinct stack of one event, and its weight. */
#pragma once

#include "selection.h"
#include "session/unnamed.h"
#include "stack_counts.h"

struct folded {
	struct session *session;
	struct selection *selection;
	bool by_period; /* A sample weighs its period, not 1. */
	bool shows_lines;

	struct stack_counts counts;
	struct machine_event *chosen; /* For each machine, the first event that has samples. */
	struct machine_event **tag_owners;
	size_t nr_tags;
	struct buffer key;		  /* The numbers of the parts of the current stack. */
	const struct event **first_parts; /* By index, what event_first_part() gave, or NULL. */
	struct line_text *line_texts;
};

void folded_init(struct folded *folded, struct session *session, struct selection *selection,
		 bool by_period, bool shows_lines);
void folded_add(struct folded *folded, const struct resolved_sample *sample);

/* Prints the stacks in order, adds their samples to `unnamed`, and frees everything. */
void folded_finish(struct folded *folded, struct printer *printer, struct unnamed_samples *unnamed);
