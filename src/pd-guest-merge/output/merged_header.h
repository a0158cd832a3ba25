/* The merged capture's header: the host's, with the guests' events, formats and build ids. */
#pragma once

#include "pd-guest-merge/guest/guest.h"

struct merged_header {
	struct header header;
	const struct event **host_events; /* The merged event for each host event, by index. */
	size_t nr_host_events;
	u64 last_id; /* The highest event id in use. */
};

/* Copies the host's header. Call merged_header_release() even after an error. */
must_check struct error *merged_header_init(struct merged_header *merged, struct header *host);
void merged_header_release(struct merged_header *merged);

/* Adds a guest's events and features, and renumbers the guest's ids. */
must_check struct error *merged_header_add_guest(struct merged_header *merged, struct guest *guest);

/*
 * Adds what a user record of the host says about the header, once writing has started.
 * For an ATTR, this builds the changed record in `out` and points `rec` at it.
 */
must_check struct error *merged_header_follow_host(struct merged_header *merged,
						   const struct header *host, struct record *rec,
						   struct buffer *out);
