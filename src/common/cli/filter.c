#include "cli/filter.h"

#include "cli/walk.h"

/* Nobody waits behind a file, so it may wait a little for a whole block. */
#define FILE_FLUSH_DELAY_MS 100

struct pump {
	struct filter *filter;
	const struct filter_hooks *hooks;
	void *state;
};

must_check static struct error *pass_batch(struct filter *f, const struct filter_hooks *hooks,
					   void *state)
{
	struct error *err;
	struct record rec;

	while (reader_next(&f->reader, &rec)) {
		if (!hooks->record)
			writer_pass(&f->job.writer, &rec);
		else if (unlikely(err = hooks->record(state, &rec)))
			return error_at(err, f->reader.input.name, rec.offset);
	}
	return NULL;
}

must_check static struct error *wait_for_input(struct filter *f, const struct filter_hooks *hooks,
					       void *state)
{
	struct error *err = NULL;

	while (!err && f->idle_ms && !reader_is_ready(&f->reader, f->idle_ms)) {
		f->batch++;
		err = hooks->idle(state);
		writer_flush(&f->job.writer);
	}
	return err;
}

/* Ends the loan of the batch's records. False if there is no point in going on. */
static bool send_batch(struct filter *f)
{
	struct job *job = &f->job;

	if (job->options->prints_text && !reader_is_ready(&f->reader, 0))
		printer_flush(&job->printer);
	if (!job->writes_capture)
		return !job->printer.sink.error;
	if (job->writer.mode == MODE_FILE && reader_is_ready(&f->reader, FILE_FLUSH_DELAY_MS))
		writer_settle(&job->writer);
	else
		writer_flush(&job->writer);
	return !writer_has_failed(&job->writer);
}

must_check static struct error *pump_batch(void *context, bool *stop)
{
	const struct pump *pump = context;
	struct filter *f = pump->filter;
	struct error *err;

	f->batch++;
	err = pass_batch(f, pump->hooks, pump->state);
	*stop = !send_batch(f);
	return err || *stop ? err : wait_for_input(f, pump->hooks, pump->state);
}

must_check static struct error *pump_all(struct pump *pump, enum when show_progress)
{
	struct filter *f = pump->filter;
	struct input *in = &f->reader.input;
	struct writer *w = &f->job.writer;
	struct error *err;

	if (f->job.writes_capture && !w->codec && !w->packer.level)
		w->sink.splicer = in->splicer = splicer_new(in->fd, w->sink.fd);
	err = walk_batches(&f->reader, show_progress, pump_batch, pump);
	splicer_free(in->splicer);
	w->sink.splicer = in->splicer = NULL;
	return err;
}

must_check static struct error *run(struct filter *f, const struct options *options,
				    const struct filter_hooks *hooks, void *state)
{
	struct job *job = &f->job;
	struct error *err;

	if ((err = job_open(job, options)) ||
	    (err = job_open_input(job, &f->reader, options->input)) ||
	    (err = job_open_output(job)) || (err = reader_read_header(&f->reader)) ||
	    (err = job_begin_writing(job, &f->reader.header)))
		return err;
	if (hooks->begin && (err = hooks->begin(state, f)))
		return err;
	err = pump_all(&(struct pump){ f, hooks, state }, options->progress);
	if (hooks->end)
		err = error_first(err, hooks->end(state));
	job_count_input(job, &f->reader);
	return job_finish(job, err);
}

struct error *filter_run(const struct options *options, const struct filter_hooks *hooks,
			 void *state)
{
	struct filter f = { 0 };
	struct error *err = run(&f, options, hooks, state);

	reader_close(&f.reader);
	return job_close(&f.job, err);
}
