/* Builds an output's header from the input's header, through a filter's header hook. */
#pragma once

#include "stream/write/writer.h"

/*
 * Changes `part`, a copy of part of the input's header: all that is known at the start, and
 * then the contents of each record that adds to the header. The hook may change the events'
 * attr bytes and names, and change, add or drop features. It must keep every event. It gets a
 * fresh copy of an event when the event is named, and never gets EVENT_DESC, which is made anew.
 */
typedef must_check struct error *header_hook(void *state, struct header *part);

struct header_edit {
	struct header *input;
	struct header output; /* The output's events have the input's indexes. */
	header_hook *hook;
	void *state;
	/* While this is set, the header's first records gather in `waiting`. */
	bool waits_for_arch;
	struct buffer waiting;
};

/* Edits all that `input` holds so far. Call header_edit_release() even after an error. */
must_check struct error *header_edit_init(struct header_edit *edit, struct header *input,
					  header_hook *hook, void *state);
void header_edit_release(struct header_edit *edit);

/* Returns true if `rec` adds to the header or names an event. */
bool header_edit_claims(const struct header_edit *edit, const struct record *rec);

/* Edits and writes any records that wait for the ARCH feature, and ends the wait. */
must_check struct error *header_edit_stop_waiting(struct header_edit *edit, struct writer *writer);

/* Edits what a claimed record adds, and writes the result unless `writer` is NULL. */
must_check struct error *header_edit_take(struct header_edit *edit, const struct record *rec,
					  struct writer *writer);
