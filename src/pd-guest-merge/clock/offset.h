/* Chooses a guest's clock offset if the user gave none: by a fit, or from the wall clocks. */
#pragma once

#include "pd-guest-merge/guest/guest.h"

/* Returns true if the offset can be chosen without reading the rest of the host's records. */
bool offset_can_be_chosen(const struct guest *guest, const struct header *host);

/* Sets the guest's offset, or returns why none was found. Call schedule_finish() first. */
must_check struct error *offset_choose(struct guest *guest, const struct header *host,
				       const struct schedule *schedule);
