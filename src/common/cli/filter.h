/* The life of a filter: one stream in, one stream out, and a tool's hooks in between. */
#pragma once

#include "cli/job.h"

struct filter {
	struct job job;
	struct reader reader;
	int idle_ms; /* if not 0, how often the tool wants its idle hook */
	u64 batch;   /* counts reads: all of a batch was recorded before we saw any of it */
};

/* Each hook is given the tool's state. Any may be NULL. */
struct filter_hooks {
	/* A file's header has been read; a pipe's is still to come. */
	must_check struct error *(*begin)(void *state, struct filter *filter);

	/* Writes the record, or what it becomes. Without the hook, every record is passed on. */
	must_check struct error *(*record)(void *state, const struct record *rec);

	/* The input has ended, well or not, and the output is about to be finished. */
	must_check struct error *(*end)(void *state);

	/* No input has come for filter->idle_ms. */
	must_check struct error *(*idle)(void *state);
};

/* Runs to the end of the input, and writes the report. */
must_check struct error *filter_run(const struct options *options, const struct filter_hooks *hooks,
				    void *state);
