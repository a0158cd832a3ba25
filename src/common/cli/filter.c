#include "cli/filter.h"

#include <unistd.h>

#include "base/stop.h"
#include "cli/progress.h"

/* Nobody waits behind a file, so it may wait a little for a whole block. */
#define FILE_FLUSH_DELAY_MS 100

static struct error *pass_batch(struct filter *f, const struct filter_hooks *hooks, void *state)
{
	struct error *err;
	struct record rec;

	while (reader_next(&f->reader, &rec)) {
		if (!hooks->record)
			writer_pass(&f->writer, &rec);
		else if (unlikely(err = hooks->record(state, &rec)))
			return error_at(err, f->reader.input.name, rec.offset);
	}
	return NULL;
}

static struct error *pump(struct filter *f, enum when show_progress,
			  const struct filter_hooks *hooks, void *state)
{
	const struct input *in = &f->reader.input;
	struct progress progress;
	struct error *err;

	progress_begin(&progress, show_progress, in->size);
	while (!(err = reader_fill(&f->reader)) && !f->reader.at_end) {
		f->batch++;
		err = pass_batch(f, hooks, state);
		if (f->writer.mode == MODE_FILE && reader_is_ready(&f->reader, FILE_FLUSH_DELAY_MS))
			writer_settle(&f->writer);
		else
			writer_flush(&f->writer);
		progress_update(&progress, in->position);
		if (err || writer_has_failed(&f->writer))
			break;
	}
	progress_end(&progress, MAX(in->position, err ? 0 : in->size));
	return err;
}

static struct error *open_streams(struct filter *f, const struct options *options)
{
	struct error *err;
	bool file_mode;

	if ((err = reader_open(&f->reader, options->input)))
		return err;
	stop_catch_signals(f->reader.input.is_stream);
	if ((err = output_open(&f->output, options->output, &f->reader.input.identity)))
		return err;
	if (isatty(f->output.fd))
		return error_new(ERROR_USAGE,
				 "a capture is binary; redirect the output, or use -o FILE");
	if ((err = reader_read_header(&f->reader)))
		return err;

	file_mode = options->format == FORMAT_AUTO ? f->output.is_seekable :
						     options->format == FORMAT_FILE;
	return writer_open(&f->writer, &f->output, file_mode ? MODE_FILE : MODE_PIPE,
			   &f->reader.header);
}

/* Whatever `outcome` is, what has been read is kept, unless it cannot be written. */
static struct error *finish_output(struct filter *f, struct error *outcome)
{
	struct error *err = writer_finish(&f->writer);

	if (!err)
		err = outcome ? output_commit_partial(&f->output, &f->reader.input.identity) :
				output_commit(&f->output);
	if (err || !outcome)
		return error_first(err, outcome);
	error_append(outcome, "what was read is saved in %s",
		     f->output.path ? f->output.name : "the output");
	if (outcome->kind == ERROR_INPUT)
		error_append(outcome, "for the rest, copy or record it again");
	return outcome;
}

static void report_streams(struct filter *f)
{
	const struct reader *r = &f->reader;
	const struct writer *w = &f->writer;

	report_stream(&f->report, "input",
		      &(struct stream_summary){ r->input.name, r->header.mode,
						MAX(r->input.position, r->input.size),
						r->nr_records, r->nr_samples });
	report_stream(&f->report, "output",
		      &(struct stream_summary){ f->output.name, w->mode, w->sink.written,
						w->nr_records, w->nr_samples });
}

static struct error *run(struct filter *f, const struct options *options,
			 const struct filter_hooks *hooks, void *state)
{
	struct error *err;

	if ((err = report_open(&f->report, options)) || (err = open_streams(f, options)))
		return err;
	if (hooks->begin && (err = hooks->begin(state, f)))
		return err;
	err = pump(f, options->progress, hooks, state);
	if (hooks->end)
		err = error_first(err, hooks->end(state));
	err = finish_output(f, err);
	report_streams(f);
	return err;
}

struct error *filter_run(const struct options *options, const struct filter_hooks *hooks,
			 void *state)
{
	struct filter f = { 0 };
	struct error *err = run(&f, options, hooks, state);

	writer_close(&f.writer);
	output_close(&f.output);
	reader_close(&f.reader);
	return report_close(&f.report, options, err);
}
