/* What events are called, and which of them the name in an --event option stands for. */
#pragma once

#include "format/header/header.h"

/* Returns the name that the capture gives the event or, failing that, the one in perf list. */
const char *event_name(const struct header *header, const struct event *event);

/* Returns the length of the name without its modifiers, such as the :u of cycles:u. */
size_t event_name_bare_length(const char *name);

/* Returns true if the names differ at most in their modifiers, as cycles and cycles:u do. */
bool event_names_are_alike(const char *a, const char *b);

/*
 * A hybrid CPU has a PMU for each kind of core, and perf opens a part of an event on each PMU.
 * Returns the name that all parts share: cycles:P for cpu_core/cycles/P and cpu_atom/cycles:P/.
 * The name of any other event is copied. The caller frees the result.
 */
char *event_common_name(const struct header *header, const struct event *event);

/* Returns the first part of a hybrid event, or else `event`. Callers should keep the result. */
const struct event *event_first_part(const struct header *header, const struct event *event);

/*
 * Sets `matches[i]` for each event that `wanted` stands for, and returns true if there is one.
 * `wanted` may be an event's index or its whole name. If no event has that whole name, it
 * may also lack the modifiers, the terms or the PMU, or be the system of some tracepoints.
 */
bool events_match(const struct header *header, const char *wanted, bool *matches);
