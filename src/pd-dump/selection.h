/* --type and --event: which records are shown. */
#pragma once

#include "format/header/header.h"

/* A zeroed selection takes everything. */
struct selection {
	u32 *types;
	size_t nr_types;
	const char *event;
	bool *matches; /* For each event, whether `event` stands for it. */
	size_t nr_matched;
};

/* An option setter for a list of record types, by name or by number. */
must_check struct error *selection_add_types(void *target, const char *list);

/* Lists the names of the record types, for --help. The completion reads them there. */
void selection_print_types(void);

void selection_release(struct selection *selection);

bool selection_has_type(const struct selection *selection, u32 type);
bool selection_has_event(struct selection *selection, const struct header *header,
			 const struct event *event);

/* Refuses an --event that stands for none of the capture's events. */
must_check struct error *selection_check_event(const struct selection *selection,
					       const struct header *header);
