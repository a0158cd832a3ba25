/*
 * An event has an id for each thread and CPU, but a pipe's ATTR record holds only about 8,000,
 * and perf refuses an id that no ATTR listed. So in a pipe, the event's first id replaces the rest.
 */
#pragma once

#include "format/relabel.h"

/* Maps each surplus id to the first of its event. Fails if samples would change their meaning. */
must_check struct error *surplus_ids_find(const struct header *header, struct relabeling *surplus);

/* Returns `rec` without surplus ids. A changed record lies in `changed`. */
struct record surplus_ids_replace(const struct relabeling *surplus, const struct header *header,
				  const struct record *rec, struct buffer *changed);
