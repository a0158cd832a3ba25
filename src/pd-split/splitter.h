/*
 * Decides which piece gets each record. A piece covers a range of the capture's time, and only one
 * is open. A record from before its end is written at once. A later one waits in a queue until the
 * rounds show that the open piece has all of its records; the next piece then starts with the
 * records that are live at that time.
 */
#pragma once

#include "cli/options.h"

struct split_options {
	const char *prefix, *command;
	u64 every_ns, size, keep; /* Each is 0 for no limit. */
};

must_check struct error *split(const struct options *options, const struct split_options *opts);
