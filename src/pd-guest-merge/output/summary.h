/* The messages and the report entry for a merged guest. */
#pragma once

#include "cli/report.h"
#include "pd-guest-merge/guest/guest.h"

/* Prints the guest's clock offset and its quality, warns of losses, and adds to the report. */
void summarize_guest(const struct guest *guest, bool host_has_switches, struct report *report);
