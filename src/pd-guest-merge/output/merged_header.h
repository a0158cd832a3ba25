/* The merged capture's header: the host's, with the guests' events, formats and build ids. */
#pragma once

#include "pd-guest-merge/guest/guest.h"

struct joint {
	struct header header;
	const struct event **host_events; /* by their indexes in the host's header */
	size_t nr_host_events;
	u64 last_id;
};

/* Whatever this returns, joint_release() follows. */
must_check struct error *joint_init(struct joint *joint, struct header *host);
void joint_release(struct joint *joint);

/* Also fills in the guest's place. */
must_check struct error *joint_add_guest(struct joint *joint, struct guest *guest);

/*
 * Takes in what one of perf's own records, met after the start, says of the host's
 * header. An ATTR is replaced by one that is built in `out`.
 */
must_check struct error *joint_follow_host(struct joint *joint, const struct header *host,
					   struct record *rec, struct buffer *out);
