#include "cli/status.h"

#include <errno.h>
#include <signal.h>
#include <stdio.h>

#include "base/alloc.h"
#include "base/diag.h"
#include "base/os/pipe_note.h"
#include "base/os/stop.h"
#include "stream/read/reader.h"

#define SIGNAL_STATUS 128

/* In the pipe's note, this stands for any error. */
#define CAUSE_FAILURE 1

int exit_status(const struct error *err, bool strict)
{
	if (!err)
		return diagnostics.check_failed || (strict && diagnostics.nr_unresolved) ?
			       STATUS_FOUND_SOMETHING :
			       STATUS_DONE;
	if (err->kind == ERROR_STOPPED)
		return SIGNAL_STATUS + stop_signal();
	if (err->kind == ERROR_READER_GONE)
		return SIGNAL_STATUS + SIGPIPE;
	return (int)err->kind;
}

static bool follows_from_failure(const struct error *err)
{
	return diagnostics.verbosity < VERBOSITY_VERBOSE && !strcmp(err->cause, INPUT_IS_EMPTY) &&
	       err->name && !strcmp(err->name, "stdin") && pipe_note_has(CAUSE_FAILURE);
}

static void print_error(const struct error *err)
{
	auto_free char *text = error_text(err);

	pipe_note_add(CAUSE_FAILURE);
	if (follows_from_failure(err))
		return;
	diag_error("%s", text);
	if (err->kind == ERROR_USAGE)
		fprintf(stderr, "Try '%s --help'.\n", program_invocation_short_name);
}

int conclude(struct error *err, bool strict)
{
	int status = exit_status(err, strict);

	if (!err || err->kind != ERROR_READER_GONE) {
		diag_print_unresolved();
		if (err)
			print_error(err);
	}
	pipe_note_send();
	error_clear(&err);
	if (status > SIGNAL_STATUS)
		die_by_signal(status - SIGNAL_STATUS);
	return status;
}
