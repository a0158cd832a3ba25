/* What events are called. */
#pragma once

#include "pd-dump/records/tracepoints.h"

/* The names in perf_event.h, or NULL. The caller frees them. */
char *event_type_constant(u32 type);
char *event_config_constant(u32 type, u64 config);

/* Set `tracepoints`. */
struct event_names {
	struct tracepoints *tracepoints;
	char **made_up; /* by index */
	size_t count;
};

void event_names_release(struct event_names *names);

/* For an event that the capture does not name, what perf list would call it. */
const char *event_name(struct event_names *names, const struct event *event);

/* Do they differ in their modifiers at most, as "cycles" and "cycles:u" do? */
bool event_names_are_alike(const char *a, const char *b);
