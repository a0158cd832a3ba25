#include "base/diag.h"

#include <errno.h>
#include <stdio.h>

#include "base/alloc.h"
#include "base/text.h"

#define MAX_WARNINGS 10

struct diagnostics diagnostics = { .verbosity = VERBOSITY_NORMAL };

static printf_like(1, 0) char *format_escaped(const char *format, va_list args)
{
	auto_free char *raw = xvasprintf(format, args);

	return text_escape(raw);
}

void diag_print(enum verbosity level, const char *format, ...)
{
	auto_free char *message = NULL;
	va_list args;

	if (level > diagnostics.verbosity)
		return;
	va_start(args, format);
	message = format_escaped(format, args);
	va_end(args);
	fprintf(stderr, "%s%s: %s\n", diagnostics.line_in_use ? "\n" : "",
		program_invocation_short_name, message);
	diagnostics.line_in_use = false;
}

void diag_unresolved(const char *what, const char *reason, ...)
{
	struct unresolved entry;
	va_list args;

	if (diagnostics.nr_unresolved++ >= MAX_UNRESOLVED_LISTED)
		return;
	entry.what = text_escape(what);
	va_start(args, reason);
	entry.reason = format_escaped(reason, args);
	va_end(args);
	ARRAY_APPEND(diagnostics.unresolved, diagnostics.nr_listed, entry);
}

void diag_fail_check(void)
{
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
