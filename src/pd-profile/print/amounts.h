/* Costs as people read them. */
#pragma once

#include "pd-profile/profile.h"

struct amount_text {
	char text[48];
};

/* Formats a cost with about three digits, as "1.25 s" or "34.1 M". */
struct amount_text format_cost(const struct profile *profile, long double cost);

/* Formats the change from `base` to `current`, as "+12.5%" or "new". */
struct amount_text format_growth(long double base, long double current);

/* Returns one line that says what the profile holds. The caller frees it. */
char *profile_summary(const struct profile *profile);
