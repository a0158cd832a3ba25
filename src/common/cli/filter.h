/* The main loop of every tool: it opens the inputs, reads them in batches and ends the output. */
#pragma once

#include "cli/header_edit.h"
#include "cli/job.h"

struct filter {
	struct job job;
	struct reader reader;  /* The first input. */
	struct header *header; /* The output's header, or NULL until writing starts. */
	int idle_ms;	       /* The interval of the idle hook, or 0 for no calls. */
	u64 batch;	       /* The number of reads so far. Each read gives one batch. */
	struct error *damage;  /* The first damage in an input, returned after all is written. */

	const struct filter_hooks *hooks;
	void *state;
	struct reader *other_readers;
	struct header_edit edit;
};

typedef must_check struct error *record_hook(void *state, const struct record *rec);
typedef must_check struct error *run_hook(void *state, const struct sample_run *run);

/* Each hook receives the tool's state, and any hook may be NULL. */
struct filter_hooks {
	/* Runs before the first record. A file's header has been read, but a pipe's has not. */
	must_check struct error *(*begin)(void *state, struct filter *filter);

	/* Writes the record, or what replaces it. Without this hook, every record is copied. */
	record_hook *record;

	/* Runs when the input has ended or failed, before the output is finished. */
	must_check struct error *(*end)(void *state);

	/* Runs when no input has arrived for filter->idle_ms. */
	must_check struct error *(*idle)(void *state);

	/* Runs after each batch, for work that must not wait for the input to pause or end. */
	must_check struct error *(*after_batch)(void *state);

	/* Gets ordinary samples instead of the record hook, a run at a time, which is faster. */
	run_hook *samples;

	/*
	 * Changes the output's header. The filter then writes the records that carry a
	 * header, and the record hook does not see them. The first call precedes begin.
	 */
	header_hook *header;
	bool header_needs_arch; /* A pipe's attrs wait for its ARCH feature, which follows them. */

	/*
	 * Replaces the single pass, and so the first six hooks, in a tool that reads several
	 * inputs or reads one twice. It calls filter_read() and filter_start_writing().
	 */
	must_check struct error *(*passes)(void *state, struct filter *filter);
};

/* Runs the hooks over options->input, finishes the output and writes the report. */
must_check struct error *filter_run(const struct options *options, const struct filter_hooks *hooks,
				    void *state);

/* Does what filter_run() does, with the inputs in `paths`. */
must_check struct error *filter_run_inputs(const struct options *options, const char *const *paths,
					   size_t count, const struct filter_hooks *hooks,
					   void *state);

static inline struct reader *filter_input(struct filter *filter, size_t index)
{
	return index ? &filter->other_readers[index - 1] : &filter->reader;
}

/* Returns the event that lays out a kernel record in the output. rec->event must be set. */
static inline const struct event *filter_output_event(const struct filter *filter,
						      const struct record *rec)
{
	return filter->header->events[rec->event->index];
}

/* Writes the record in `built` instead of `rec`, which has the same size and may be overwritten. */
void filter_replace(struct filter *filter, const struct record *rec, struct buffer *built);

/*
 * Gives each record of an input, whose header has been read, to `take`. Damage ends the
 * pass without an error, and is kept in filter->damage.
 */
must_check struct error *filter_read(struct filter *filter, struct reader *reader,
				     enum when progress, record_hook *take, void *context);

/* Starts the output with `header`, as the header hook changes it. `header` must outlive the run. */
must_check struct error *filter_start_writing(struct filter *filter, struct header *header);
