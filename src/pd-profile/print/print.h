/* The outputs. Each prints the profile's chosen event, and compares the sides if there are two. */
#pragma once

#include "cli/printer.h"
#include "pd-profile/profile.h"

/* These two need the rows (rows.h), and print at most `max_rows` of them. */
void print_table(const struct profile *profile, size_t max_rows, bool is_markdown,
		 struct printer *printer);
void print_json(const struct profile *profile, size_t max_rows, struct printer *printer);

void print_folded(const struct profile *profile, struct printer *printer);
void print_flame(const struct profile *profile, struct printer *printer);

/* Every sample gets the labels in `fixed`, besides those of --by. */
void print_pprof(const struct profile *profile, const struct label *fixed, size_t nr_fixed,
		 struct printer *printer);
