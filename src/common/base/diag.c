#include "base/diag.h"

#include <ctype.h>
#include <errno.h>
#include <stdio.h>
#include <string.h>

#include "base/alloc.h"
#include "base/hash.h"
#include "base/intern.h"
#include "base/os/lock.h"
#include "base/os/pipe_note.h"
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

/* Returns the new entry, or NULL if the list is full. The caller holds the lock. */
static struct unresolved *add_unresolved(const char *what, const char *reason)
{
	if (diagnostics.nr_unresolved++ >= MAX_UNRESOLVED_LISTED)
		return NULL;
	ARRAY_APPEND(diagnostics.unresolved, diagnostics.nr_listed,
		     ((struct unresolved){ text_escape(what), text_escape(reason) }));
	return &diagnostics.unresolved[diagnostics.nr_listed - 1];
}

void diag_unresolved(const char *what, const char *reason, ...)
{
	auto_free char *raw = FORMAT_VARARGS(reason);
	LOCK_SCOPE(&diagnostics_lock);

	add_unresolved(what, raw);
}

void diag_missing_binary(const char *what, const char *effect, const char *cause)
{
	auto_free char *reason = effect ? xasprintf("%s: %s", effect, cause) : xstrdup(cause);
	LOCK_SCOPE(&diagnostics_lock);
	struct unresolved *entry = add_unresolved(what, reason);

	if (!entry)
		return;
	entry->is_missing_binary = true;
	entry->effect_length = effect ? strlen(effect) : 0;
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

static u32 hash_binary(const struct unresolved *entry)
{
	return hash_bytes(entry->what, strlen(entry->what));
}

/* The pipe's note is small, so one hash stands for all missing binaries, and the first follow. */
static u32 hash_missing_binaries(void)
{
	u32 sum = 0;

	for (size_t i = 0; i < diagnostics.nr_listed; i++)
		if (diagnostics.unresolved[i].is_missing_binary)
			sum += hash_binary(&diagnostics.unresolved[i]);
	return sum;
}

/* A binary can be missed both for its names and for its unwinding tables. */
static bool is_first_mention(struct string_pool *seen, const struct unresolved *entry)
{
	const size_t skipped = entry->effect_length ? entry->effect_length + strlen(": ") : 0;
	auto_free char *warning = xasprintf("%s: %s", entry->what, entry->reason + skipped);

	return intern_is_new(seen, warning);
}

/*
 * Cuts the warnings of binaries that this tool or an earlier one has explained down to their
 * effects, and marks those that have none in `is_shown`. Returns the number marked.
 */
static size_t skip_repeated_causes(bool *is_shown, u32 all_missing)
{
	const bool has_all = all_missing && pipe_note_has(all_missing);
	on_scope_exit(string_pool_release) struct string_pool seen = { 0 };
	size_t count = 0;

	for (size_t i = 0; i < diagnostics.nr_listed; i++) {
		struct unresolved *entry = &diagnostics.unresolved[i];

		if (entry->is_missing_binary && (has_all || pipe_note_has(hash_binary(entry)) ||
						 !is_first_mention(&seen, entry))) {
			entry->reason[entry->effect_length] = '\0';
			is_shown[i] = !entry->effect_length;
			count += is_shown[i];
		}
	}
	return count;
}

void diag_print_unresolved(void)
{
	const bool shows_all = diagnostics.verbosity >= VERBOSITY_VERBOSE;
	auto_free bool *is_shown = xzalloc(diagnostics.nr_listed * sizeof(*is_shown));
	const u32 all_missing = hash_missing_binaries();
	size_t nr_warnings = 0, nr_shown;

	if (diagnostics.verbosity == VERBOSITY_QUIET)
		return;
	nr_shown = shows_all ? 0 : skip_repeated_causes(is_shown, all_missing);
	if (all_missing)
		pipe_note_add(all_missing);
	for (size_t i = 0; i < diagnostics.nr_listed && (shows_all || nr_warnings < MAX_WARNINGS);
	     i++) {
		if (is_shown[i])
			continue;
		diag_notice("warning: %s: %s", diagnostics.unresolved[i].what,
			    diagnostics.unresolved[i].reason);
		if (diagnostics.unresolved[i].is_missing_binary)
			pipe_note_add(hash_binary(&diagnostics.unresolved[i]));
		nr_warnings++;
		nr_shown += 1 + (shows_all ? 0 : print_alike(i, is_shown));
	}
	if (nr_shown < diagnostics.nr_unresolved)
		diag_notice("warning: and %" PRIu64 " more (see -v or --report)",
			    diagnostics.nr_unresolved - nr_shown);
}
