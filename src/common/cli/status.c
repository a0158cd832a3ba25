#include "cli/status.h"

#include <errno.h>
#include <signal.h>
#include <stdio.h>

#include "base/alloc.h"
#include "base/diag.h"
#include "base/os/stop.h"

#define SIGNAL_STATUS 128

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

static void print_error(const struct error *err)
{
	auto_free char *text = error_text(err);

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
	error_clear(&err);
	if (status > SIGNAL_STATUS)
		die_by_signal(status - SIGNAL_STATUS);
	return status;
}
