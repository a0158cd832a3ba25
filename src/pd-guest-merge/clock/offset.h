/* Where a guest's offset comes from, if the user gave none. */
#pragma once

#include "pd-guest-merge/guest/guest.h"

/* Can it be settled from the host's header, without seeing all that the host ran? */
bool offset_is_at_hand(const struct guest *guest, const struct header *host);

/* Sets the guest's offset, or says why there is none. The schedule must be finished. */
must_check struct error *offset_settle(struct guest *guest, const struct header *host,
				       const struct schedule *schedule);
