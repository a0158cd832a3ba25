/* What the user is told of a guest that has been merged. */
#pragma once

#include "cli/report.h"
#include "pd-guest-merge/guest/guest.h"

/* Gives its offset and how well that fits, notes what is unresolved, and adds it to the report. */
void account_for_guest(const struct guest *guest, bool host_has_switches, struct report *report);
