#include "cli/job.h"

#include <unistd.h>

#include "base/alloc.h"
#include "base/stop.h"

struct error *job_open(struct job *job, const struct options *options)
{
	*job = (struct job){ .options = options };
	return report_open(&job->report, options);
}

struct error *job_open_input(struct job *job, struct reader *reader, const char *path)
{
	struct output *report = &job->report.output;
	struct error *err = reader_open(reader, path);

	reader->salvage = job->options->salvage;
	ARRAY_APPEND(job->inputs.list, job->inputs.count, reader->input.identity);
	if (report->name &&
	    output_is_among(report, (struct protected_files){ &reader->input.identity, 1 })) {
		output_close(report);
		return error_first(error_new(ERROR_USAGE, "the report would overwrite the input"),
				   err);
	}
	return err;
}

struct error *job_open_output(struct job *job)
{
	struct output *report = &job->report.output;
	bool reads_a_pipe = false;
	struct error *err;

	for (size_t i = 0; i < job->inputs.count; i++)
		reads_a_pipe |= !S_ISREG(job->inputs.list[i].st_mode);
	stop_catch_signals(reads_a_pipe);

	if ((err = output_open(&job->output, job->options->output, job->inputs)))
		return err;
	if (report->name && outputs_collide(report, &job->output)) {
		output_close(report);
		return error_new(ERROR_USAGE, "the report would overwrite the output");
	}
	if (isatty(job->output.fd))
		return error_new(ERROR_USAGE,
				 "a capture is binary; redirect the output, or use -o FILE");
	return NULL;
}

struct error *job_begin_writing(struct job *job, struct header *header)
{
	enum output_format format = job->options->format;
	bool file_mode = format == FORMAT_AUTO ? job->output.is_seekable : format == FORMAT_FILE;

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

struct error *job_finish(struct job *job, struct error *outcome)
{
	struct output *output = &job->output;
	const struct writer *w = &job->writer;
	struct error *err = writer_finish(&job->writer);

	if (!err)
		err = outcome ? output_commit_partial(output) : output_commit(output);
	report_stream(&job->report, "output",
		      &(struct stream_summary){ output->name, w->mode, w->sink.written,
						w->nr_records, w->nr_samples });
	if (outcome && !err)
		error_append(outcome, "what was read is saved in %s",
			     output->path ? output->name : "the output");
	return error_first(err, outcome);
}

struct error *job_close(struct job *job, struct error *outcome)
{
	writer_close(&job->writer);
	output_close(&job->output);
	free(job->inputs.list);
	return report_close(&job->report, job->options, outcome);
}
