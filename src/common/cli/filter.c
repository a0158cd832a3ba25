#include "cli/filter.h"

#include "base/alloc.h"
#include "base/diag.h"
#include "cli/progress.h"

/* No program reads an output file as it grows, so a write can wait this long for a full block. */
#define FILE_FLUSH_DELAY_MS 100

struct pass {
	struct reader *reader;
	record_hook *take; /* Without this hook, every record is copied. */
	void *context;
	run_hook *take_run;
};

must_check static struct error *take_batch(struct filter *f, const struct pass pass)
{
	struct sample_run run;
	struct error *err;
	struct record rec;

	f->batch++;
	while (reader_next(pass.reader, &rec)) {
		if (!pass.take) {
			writer_pass(&f->job.writer, &rec);
			continue;
		}
		if (pass.take_run && rec.type == RECORD_SAMPLE &&
		    reader_take_run(pass.reader, &rec, &run))
			err = pass.take_run(pass.context, &run);
		else
			err = pass.take(pass.context, &rec);
		/* With several inputs, only the tool knows which one is at fault. */
		if (unlikely(err))
			return f->hooks->passes ? err :
						  error_at(err, f->reader.input.name, rec.offset);
	}
	return f->hooks->after_batch ? f->hooks->after_batch(f->state) : NULL;
}

static bool output_can_wait(const struct filter *f, const struct reader *reader)
{
	const struct writer *w = &f->job.writer;

	if (f->hooks->passes)
		return reader_is_ready(reader, 0);
	if (w->mode == MODE_FILE)
		return reader_is_ready(reader, FILE_FLUSH_DELAY_MS);
	/* Bytes that wait are copied, not spliced. A decompressor may block although it is ready.
	 */
	return !w->sink.splicer && !reader->input.source && reader_is_ready(reader, 0);
}

/* Writes or copies what the writer borrowed from the batch. Returns false if writing failed. */
static bool send_batch(struct filter *f, const struct reader *reader)
{
	struct job *job = &f->job;

	if (job->options->prints_text && !reader_is_ready(reader, 0))
		printer_flush(&job->printer);
	if (!job->writes_capture)
		return !job->printer.sink.error;
	if (output_can_wait(f, reader))
		writer_settle(&job->writer);
	else
		writer_flush(&job->writer);
	return !writer_has_failed(&job->writer);
}

must_check static struct error *wait_for_input(struct filter *f, const struct reader *reader)
{
	struct error *err = NULL;

	while (!err && f->idle_ms && !reader_is_ready(reader, f->idle_ms)) {
		f->batch++;
		err = f->hooks->idle(f->state);
		writer_flush(&f->job.writer);
	}
	return err;
}

must_check static struct error *read_batches(struct filter *f, struct pass pass, enum when when)
{
	const struct input *in = &pass.reader->input;
	struct progress progress;
	struct error *err;

	progress_begin(&progress, when, in->size);
	while (!(err = reader_fill(pass.reader)) && !pass.reader->at_end) {
		progress_update(&progress, in->position);
		err = take_batch(f, pass);
		if ((f->header && !send_batch(f, pass.reader)) || err ||
		    (err = wait_for_input(f, pass.reader)))
			break;
	}
	progress_end(&progress, MAX(in->position, err ? 0 : in->size));
	return err;
}

struct error *filter_read(struct filter *f, struct reader *reader, enum when progress,
			  record_hook *take, void *context)
{
	struct error *err = read_batches(f, (struct pass){ reader, take, context }, progress);

	/* Thousands of inputs may be open at once, so none keeps its buffers. */
	framer_release(&reader->framer);
	if (!err || err->kind != ERROR_INPUT || !reader->at_end)
		return err;
	if (f->damage)
		diag_unresolved(reader->input.name, "%s", err->cause);
	f->damage = error_first(f->damage, err);
	return NULL;
}

struct error *filter_start_writing(struct filter *f, struct header *header)
{
	struct error *err;

	if (f->hooks->header) {
		if ((err = header_edit_init(&f->edit, header, f->hooks->header, f->state)))
			return err;
		f->edit.waits_for_arch = f->hooks->header_needs_arch;
		header = &f->edit.output;
	}
	if (!(err = job_begin_writing(&f->job, header)))
		f->header = header;
	return err;
}

void filter_replace(struct filter *f, const struct record *rec, struct buffer *built)
{
	struct writer *w = &f->job.writer;
	struct record changed;

	/* A splice would send the bytes as they were read. */
	if (w->sink.splicer) {
		writer_put(w, built);
		return;
	}
	/* In the reader's buffer, the record stays next to its neighbours, and none is copied. */
	header_view_in(w->header, &changed, memcpy((u8 *)rec->data, built->data, rec->size));
	writer_pass(w, &changed);
	built->size = 0;
}

static struct writer *writer_or_null(struct filter *f)
{
	return f->job.writes_capture ? &f->job.writer : NULL;
}

must_check static struct error *take_record_or_header(void *filter, const struct record *rec)
{
	struct filter *f = filter;
	struct error *err;

	if (unlikely(rec->type >= FIRST_USER_RECORD_TYPE) && header_edit_claims(&f->edit, rec))
		return header_edit_take(&f->edit, rec, writer_or_null(f));
	if (unlikely(f->edit.waits_for_arch) &&
	    (err = header_edit_stop_waiting(&f->edit, writer_or_null(f))))
		return err;
	if (f->hooks->record)
		return f->hooks->record(f->state, rec);
	writer_pass(&f->job.writer, rec);
	return NULL;
}

must_check static struct error *read_with_splicer(struct filter *f, struct pass pass)
{
	struct input *in = &f->reader.input;
	struct writer *w = &f->job.writer;
	struct error *err;

	if (f->job.writes_capture && !w->codec && !w->packer.level)
		w->sink.splicer = in->splicer = splicer_new(in->fd, w->sink.fd);
	err = read_batches(f, pass, f->job.options->progress);
	splicer_free(in->splicer);
	w->sink.splicer = in->splicer = NULL;
	return err;
}

must_check static struct error *run_single_pass(struct filter *f)
{
	const struct filter_hooks *hooks = f->hooks;
	struct pass pass = { &f->reader, hooks->record, f->state, hooks->samples };
	struct error *err;

	if ((err = reader_read_header(&f->reader)) ||
	    (err = filter_start_writing(f, &f->reader.header)) ||
	    (hooks->begin && (err = hooks->begin(f->state, f))))
		return err;
	if (hooks->header)
		pass = (struct pass){ &f->reader, take_record_or_header, f };
	err = read_with_splicer(f, pass);
	err = error_first(err, header_edit_stop_waiting(&f->edit, writer_or_null(f)));
	if (hooks->end)
		err = error_first(err, hooks->end(f->state));
	job_count_input(&f->job, &f->reader);
	return job_finish(&f->job, err);
}

must_check static struct error *run_passes(struct filter *f)
{
	struct error *err = f->hooks->passes(f->state, f);

	return f->header ? job_finish(&f->job, error_first(err, error_take(&f->damage))) : err;
}

struct error *filter_run_inputs(const struct options *options, const char *const *paths,
				size_t count, const struct filter_hooks *hooks, void *state)
{
	struct filter f = { .hooks = hooks, .state = state };
	struct error *err = job_open(&f.job, options);
	size_t nr_opened = 0;

	if (count > 1)
		f.other_readers = xzalloc((count - 1) * sizeof(*f.other_readers));
	for (; !err && nr_opened < count; nr_opened++)
		err = job_open_input(&f.job, filter_input(&f, nr_opened), paths[nr_opened]);
	if (!err && !(err = job_open_output(&f.job)))
		err = hooks->passes ? run_passes(&f) : run_single_pass(&f);

	for (size_t i = 0; i < nr_opened; i++)
		reader_close(filter_input(&f, i));
	free(f.other_readers);
	header_edit_release(&f.edit);
	error_clear(&f.damage);
	return job_close(&f.job, err);
}

struct error *filter_run(const struct options *options, const struct filter_hooks *hooks,
			 void *state)
{
	return filter_run_inputs(options, &options->input, 1, hooks, state);
}
