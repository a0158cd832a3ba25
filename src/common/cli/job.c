#include "cli/job.h"

#include <unistd.h>

#include "base/alloc.h"
#include "base/os/stop.h"
#include "stream/read/directory.h"

struct error *job_open(struct job *job, const struct options *options)
{
	*job = (struct job){ .options = options,
			     .writes_capture = (!options->prints_text || options->tee) &&
					       !options->opens_outputs };
	return report_open(&job->report, options);
}

struct error *job_check_parts(const struct job *job, const struct output *output)
{
	/* A part has no header. A data.N that has one is an earlier run's output, beside "data". */
	if (!output->name || !output_is_among(output, job->parts) ||
	    (output->path && file_starts_as_capture(output->path)))
		return NULL;
	return error_new(ERROR_USAGE, "%s is a part of the input; write to another file",
			 output->name);
}

/* Keeps the outputs off an input. `directory` is that of its data.N files, or -1. */
must_check static struct error *protect(struct job *job, struct stat identity, int directory)
{
	struct output *report = &job->report.output;
	auto_free struct stat *parts = NULL;
	const size_t nr_parts = directory < 0 ? 0 : directory_stat_data_files(directory, &parts);
	const size_t first = job->inputs.count;
	struct error *err = NULL;

	ARRAY_APPEND(job->inputs.list, job->inputs.count, identity);
	for (size_t i = 0; i < nr_parts; i++) {
		ARRAY_APPEND(job->inputs.list, job->inputs.count, parts[i]);
		ARRAY_APPEND(job->parts.list, job->parts.count, parts[i]);
	}
	if (nr_parts)
		err = job_check_parts(job, report);
	if (!err && report->name &&
	    output_is_among(report,
			    (struct protected_files){ job->inputs.list + first, 1 + nr_parts }))
		err = error_new(ERROR_USAGE,
				"the report would overwrite the input; give --report another file");
	if (err)
		output_close(report);
	return err;
}

struct error *job_protect_input(struct job *job, const char *path, struct stat identity)
{
	on_scope_exit(reader_close) struct reader reader = { 0 };
	/* The tool meets this error again when it reads the input. */
	auto_error struct error *err = NULL;

	/* A FIFO can be opened only once. */
	if ((!S_ISREG(identity.st_mode) && !S_ISDIR(identity.st_mode)) ||
	    (err = reader_open(&reader, path)))
		return protect(job, identity, -1);
	return protect(job, reader.input.identity, reader.directory);
}

struct error *job_open_input(struct job *job, struct reader *reader, const char *path)
{
	struct error *err = reader_open(reader, path);

	reader->salvage = job->options->salvage;
	reader->only_shows = !job->writes_capture && !job->options->opens_outputs;
	return error_first(protect(job, reader->input.identity, reader->directory), err);
}

must_check static struct error *open_beside_report(struct job *job, struct output *output,
						   const char *path)
{
	struct output *report = &job->report.output;
	struct error *err = output_open(output, path, job->inputs);

	if (!err)
		err = job_check_parts(job, output);
	if (err || !report->name || !outputs_collide(report, output))
		return err;
	output_close(report);
	return error_new(ERROR_USAGE,
			 "the report would overwrite the output; give --report another file");
}

must_check static struct error *open_text(struct job *job)
{
	const struct options *options = job->options;
	struct output *text = &job->printer.output;
	struct error *err =
		open_beside_report(job, text, options->tee ? options->tee : options->output);

	if (err)
		return err;
	if (output_is_among(text, job->inputs))
		return error_new(ERROR_USAGE,
				 "the text would overwrite the input; write it to another file");
	if (job->writes_capture && outputs_collide(text, &job->output))
		return error_new(ERROR_USAGE, "the text and the capture cannot go to one place; "
					      "give --tee a file of its own");
	printer_begin(&job->printer);
	return NULL;
}

static bool reads_a_pipe(const struct job *job)
{
	for (size_t i = 0; i < job->inputs.count; i++)
		if (!S_ISREG(job->inputs.list[i].st_mode))
			return true;
	return false;
}

struct error *job_open_output(struct job *job)
{
	struct error *err;

	stop_catch_signals(reads_a_pipe(job));

	if (job->writes_capture) {
		if ((err = open_beside_report(job, &job->output, job->options->output)))
			return err;
		if (isatty(job->output.fd))
			return error_new(ERROR_USAGE,
					 "the output is a binary capture, not for a terminal; "
					 "redirect it, or use -o FILE");
	}
	return job->options->prints_text ? open_text(job) : NULL;
}

struct error *job_begin_writing(struct job *job, struct header *header)
{
	enum output_format format = job->options->format;
	bool file_mode = format == FORMAT_AUTO ? job->output.is_seekable : format == FORMAT_FILE;

	if (!job->writes_capture)
		return NULL;
	return writer_open(&job->writer, &job->output, file_mode ? MODE_FILE : MODE_PIPE,
			   job->options->compression, header);
}

void job_count_input(struct job *job, const struct reader *reader)
{
	struct stream_summary *all = &job->read;

	if (!all->name)
		*all = (struct stream_summary){ reader->input.name, reader->header.mode };
	all->bytes += MAX(reader->input.position, reader->input.size);
	all->records += reader->nr_records;
	all->samples += reader->nr_samples;
	report_stream(&job->report, "input", all);
}

/* Keeps a half-written output if an input was a pipe, because a pipe cannot be read again. */
static void keep_unfinished(struct job *job, struct error *failure)
{
	struct output *output = &job->output;
	auto_error struct error *err = NULL;

	if (output->path && reads_a_pipe(job) && lseek(output->fd, 0, SEEK_END) > 0 &&
	    !(err = output_commit_partial(output)))
		error_append(failure, "pd-cat --salvage recovers what is in %s", output->name);
}

must_check static struct error *finish_capture(struct job *job, struct error *outcome)
{
	struct output *output = &job->output;
	const struct writer *w = &job->writer;
	struct error *err = writer_finish(&job->writer);

	if (!err)
		err = outcome ? output_commit_partial(output) : output_commit(output);
	if (err)
		keep_unfinished(job, err);
	report_stream(&job->report, "output",
		      &(struct stream_summary){ output->name, w->mode, w->sink.written,
						w->nr_records, w->nr_samples });
	if (outcome && !err)
		error_append(outcome, "what was read is saved in %s",
			     output->path ? output->name : "the output");
	return error_first(err, outcome);
}

struct error *job_finish(struct job *job, struct error *outcome)
{
	struct error *err =
		job->options->prints_text ? printer_finish(&job->printer, !outcome) : NULL;

	/* A failure to write the text does not make the capture partial. */
	return error_first(err, job->writes_capture ? finish_capture(job, outcome) : outcome);
}

struct error *job_close(struct job *job, struct error *outcome)
{
	printer_close(&job->printer);
	writer_close(&job->writer);
	output_close(&job->output);
	free(job->inputs.list);
	free(job->parts.list);
	return report_close(&job->report, job->options, outcome);
}
