/* The options of the tools that look for binaries. */
#pragma once

#include "buildid/finder.h"
#include "cli/options.h"

// clang-format off
#define FINDER_OPTIONS(finder)									\
	{ "root", 0, "[PID=]DIR", .help = "vouch for the files inside DIR",			\
	  .set = roots_add, &(finder)->roots, .is_list = true },					\
	{ "guest-root", 0, "PID=DIR", .help = "... for those of the guest that PID runs",	\
	  .set = roots_add_for_pid, &(finder)->guest_roots, .is_list = true },			\
	{ "search", 0, "DIR", .help = "look for binaries by id under DIR, or in a tar file",	\
	  .set = search_dirs_add, &(finder)->search_dirs, .is_list = true }
// clang-format on
