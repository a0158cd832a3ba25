/*
 * Messages on stderr, and the list of what the run left unresolved. The closing warnings, --report
 * and --strict all use that list. Any thread may print a message or add to the list.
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
	bool is_missing_binary;
	size_t effect_length; /* This much of `reason` says what the missing binary costs. */
};

/* Unresolved entries past this many are counted but not listed. */
#define MAX_UNRESOLVED_LISTED 10000

struct diagnostics {
	enum verbosity verbosity;
	bool line_in_use; /* The progress meter has left stderr's line unfinished. */
	struct unresolved *unresolved;
	size_t nr_listed;
	u64 nr_unresolved;
	bool check_failed; /* A check that the user asked for has failed. */
};

extern struct diagnostics diagnostics;

/* Prints "tool: message", escaped, if the user asked for at least `level`. */
void diag_print(enum verbosity level, const char *format, ...) printf_like(2, 3);

#define diag_error(...) diag_print(VERBOSITY_QUIET, __VA_ARGS__)
#define diag_notice(...) diag_print(VERBOSITY_NORMAL, __VA_ARGS__)
#define diag_verbose(...) diag_print(VERBOSITY_VERBOSE, __VA_ARGS__)

/* Notes that `what` was left unresolved or dropped, and why. */
void diag_unresolved(const char *what, const char *reason, ...) printf_like(2, 3);

/*
 * Notes that the binary `what` is missing. The warning leaves `cause` out if an earlier tool in the
 * pipe has named this binary, and is then not printed at all if `effect` is NULL.
 */
void diag_missing_binary(const char *what, const char *effect, const char *cause);

/* Makes the exit status 1, because a check that the user asked for has failed. */
void diag_fail_check(void);

/* Prints the unresolved entries as warnings. Without -v, those of one cause share a warning. */
void diag_print_unresolved(void);
