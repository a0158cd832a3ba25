/* --type and --event: which records are shown. */
#pragma once

#include "event_name.h"

/* All zero takes everything. */
struct selection {
	u32 *types;
	size_t nr_types;
	const char *event;

	bool *is_chosen; /* by index, worked out once the events have their names */
	size_t nr_judged;
};

/* An option setter, for names and numbers with commas between. */
must_check struct error *selection_add_types(void *target, const char *list);
void selection_release(struct selection *selection);

bool selection_has_type(const struct selection *selection, u32 type);

/*
 * An event is named by its name; if no event has that name, by its name without
 * modifiers; or by its number.
 */
bool selection_has_event(struct selection *selection, struct event_names *names,
			 const struct event *event);
