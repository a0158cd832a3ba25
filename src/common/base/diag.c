#include "base/diag.h"

#include <errno.h>
#include <stdio.h>

#include "base/alloc.h"
#include "base/os/lock.h"
#include "base/text.h"

#define MAX_WARNINGS 10

struct diagnostics diagnostics = { .verbosity = VERBOSITY_NORMAL };
static pthread_mutex_t diagnostics_lock = PTHREAD_MUTEX_INITIALIZER;

void diag_print(enum verbosity level, const char *format, ...)
{
	auto_free char *raw = NULL, *message = NULL;

	if (level > diagnostics.verbosity)
		return;
	raw = FORMAT_VARARGS(format);
	message = text_escape(raw);
	pthread_mutex_lock(&diagnostics_lock);
	fprintf(stderr, "%s%s: %s\n", diagnostics.line_in_use ? "\n" : "",
		program_invocation_short_name, message);
	diagnostics.line_in_use = false;
	pthread_mutex_unlock(&diagnostics_lock);
}

void diag_unresolved(const char *what, const char *reason, ...)
{
	LOCK_SCOPE(&diagnostics_lock);
	auto_free char *raw = NULL;

	if (diagnostics.nr_unresolved++ >= MAX_UNRESOLVED_LISTED)
		return;
	raw = FORMAT_VARARGS(reason);
	ARRAY_APPEND(diagnostics.unresolved, diagnostics.nr_listed,
		     ((struct unresolved){ text_escape(what), text_escape(raw) }));
}

void diag_fail_check(void)
{
	LOCK_SCOPE(&diagnostics_lock);

	diagnostics.check_failed = true;
}

void diag_print_unresolved(void)
{
	size_t shown = diagnostics.nr_listed;

	if (diagnostics.verbosity < VERBOSITY_VERBOSE)
		shown = MIN(shown, MAX_WARNINGS);
	for (size_t i = 0; i < shown; i++)
		diag_notice("warning: %s: %s", diagnostics.unresolved[i].what,
			    diagnostics.unresolved[i].reason);
	if (shown < diagnostics.nr_unresolved)
		diag_notice("warning: and %" PRIu64 " more (see -v or --report)",
			    diagnostics.nr_unresolved - shown);
}
