#include "base/diag.h"

#include <ctype.h>
#include <errno.h>
#include <stdio.h>
#include <string.h>

#include "base/alloc.h"
#include "base/os/lock.h"
#include "base/text.h"

#define MAX_WARNINGS 10

/* A warning is repeated in full for fewer further things than this. */
#define MIN_ALIKE 3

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

/* Returns the length of the decimal or hex number that `text` starts with, or 0. */
static size_t number_length(const char *text)
{
	return isdigit((u8)text[strspn(text, "abcdef")]) ? strspn(text, "0123456789abcdef") : 0;
}

/* Reasons have one cause if they differ only in numbers, such as counts, pids and build ids. */
static bool have_one_cause(const char *a, const char *b)
{
	while (*a) {
		if (number_length(a) && number_length(b)) {
			a += number_length(a);
			b += number_length(b);
		} else if (*a++ != *b++) {
			return false;
		}
	}
	return !*b;
}

/*
 * If many other things have the cause of entry `first`, names them in one line and marks them in
 * `is_shown`. Returns their number, or 0.
 */
static size_t print_alike(size_t first, bool *is_shown)
{
	const struct unresolved *list = diagnostics.unresolved;
	auto_free size_t *alike = NULL;
	size_t count = 0;

	for (size_t i = first + 1; i < diagnostics.nr_listed; i++)
		if (!is_shown[i] && strcmp(list[first].what, list[i].what) != 0 &&
		    have_one_cause(list[first].reason, list[i].reason))
			ARRAY_APPEND(alike, count, i);
	if (count < MIN_ALIKE)
		return 0;
	for (size_t i = 0; i < count; i++)
		is_shown[alike[i]] = true;
	diag_notice("warning: likewise for %s, %s and %zu more (see -v or --report)",
		    list[alike[0]].what, list[alike[1]].what, count - 2);
	return count;
}

void diag_print_unresolved(void)
{
	const bool shows_all = diagnostics.verbosity >= VERBOSITY_VERBOSE;
	auto_free bool *is_shown = xzalloc(diagnostics.nr_listed * sizeof(*is_shown));
	size_t nr_warnings = 0, nr_shown = 0;

	for (size_t i = 0; i < diagnostics.nr_listed && (shows_all || nr_warnings < MAX_WARNINGS);
	     i++) {
		if (is_shown[i])
			continue;
		diag_notice("warning: %s: %s", diagnostics.unresolved[i].what,
			    diagnostics.unresolved[i].reason);
		nr_warnings++;
		nr_shown += 1 + (shows_all ? 0 : print_alike(i, is_shown));
	}
	if (nr_shown < diagnostics.nr_unresolved)
		diag_notice("warning: and %" PRIu64 " more (see -v or --report)",
			    diagnostics.nr_unresolved - nr_shown);
}
