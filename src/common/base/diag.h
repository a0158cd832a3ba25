/*
 * Messages on stderr, and the run's list of what it left unresolved. That
 * list is what the closing warnings, --report and --strict go by.
 */
#pragma once

#include "base/types.h"

enum verbosity {
	VERBOSITY_QUIET,
	VERBOSITY_NORMAL,
	VERBOSITY_VERBOSE,
};

struct unresolved {
	char *what;
	char *reason;
};

/* Past this many, things are counted but not listed. */
#define MAX_UNRESOLVED_LISTED 10000

struct diagnostics {
	enum verbosity verbosity;
	bool line_in_use; /* by the progress meter */
	struct unresolved *unresolved;
	size_t nr_listed;
	u64 nr_unresolved;
	bool check_failed; /* one that the user asked for */
};

extern struct diagnostics diagnostics;

/* Prints "tool: message", escaped, if the user asked for at least `level`. */
void diag_print(enum verbosity level, const char *format, ...) printf_like(2, 3);

#define diag_error(...) diag_print(VERBOSITY_QUIET, __VA_ARGS__)
#define diag_notice(...) diag_print(VERBOSITY_NORMAL, __VA_ARGS__)
#define diag_verbose(...) diag_print(VERBOSITY_VERBOSE, __VA_ARGS__)

/* Notes that `what` was left unresolved or dropped, and why. */
void diag_unresolved(const char *what, const char *reason, ...) printf_like(2, 3);

/* Notes that a check which the user asked for has found something, so that the status is 1. */
void diag_fail_check(void);

/* Sums up the list in warnings. */
void diag_print_unresolved(void);
