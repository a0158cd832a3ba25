#include "cli/progress.h"

#include <errno.h>
#include <stdio.h>
#include <unistd.h>

#include "base/diag.h"
#include "base/os/clock.h"

/* The meter appears only after this long, unless --progress was given. */
#define LONG_RUN_NS (2 * NSEC_PER_SEC)

void progress_begin(struct progress *progress, enum when when, u64 total)
{
	bool on_terminal = isatty(STDERR_FILENO);
	bool is_wanted = on_terminal && diagnostics.verbosity > VERBOSITY_QUIET;
	s64 now = clock_now(CLOCK_MONOTONIC);

	*progress = (struct progress){
		.enabled = when == WHEN_ALWAYS || (when == WHEN_AUTO && is_wanted),
		.on_terminal = on_terminal,
		.total = total,
		.started = now,
		.next_update = when == WHEN_ALWAYS ? now : now + LONG_RUN_NS,
	};
}

static void draw(struct progress *progress, u64 bytes, s64 now)
{
	static const char full[] = "####################";
	const int width = sizeof(full) - 1;
	double mib = (double)bytes / MIB;
	double seconds = (double)MAX(now - progress->started, 1) / NSEC_PER_SEC;
	char bar[sizeof(full) + sizeof(" [] 100%")] = "";

	if (progress->total) {
		double done = (double)MIN(bytes, progress->total) / (double)progress->total;

		snprintf(bar, sizeof(bar), " [%-*.*s] %3.0f%%", width, (int)(done * width), full,
			 done * 100);
	}
	fprintf(stderr, "%s%s: %.1f MiB, %.1f MiB/s%s%s", progress->on_terminal ? "\r" : "",
		program_invocation_short_name, mib, mib / seconds, bar,
		progress->on_terminal ? "\033[K" : "\n");
	progress->shown = true;
	diagnostics.line_in_use = progress->on_terminal;
}

void progress_update(struct progress *progress, u64 bytes)
{
	s64 now = progress->enabled ? clock_now(CLOCK_MONOTONIC) : 0;

	if (!progress->enabled || now < progress->next_update)
		return;
	draw(progress, bytes, now);
	progress->next_update = now + (progress->on_terminal ? NSEC_PER_SEC / 5 : NSEC_PER_SEC);
}

void progress_end(struct progress *progress, u64 bytes)
{
	if (!progress->shown)
		return;
	draw(progress, bytes, clock_now(CLOCK_MONOTONIC));
	if (diagnostics.line_in_use)
		fputc('\n', stderr);
	diagnostics.line_in_use = false;
}
