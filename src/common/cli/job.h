/* The outputs of one run of a tool: its capture, its text and its report. */
#pragma once

#include "cli/printer.h"
#include "cli/report.h"
#include "stream/read/reader.h"
#include "stream/write/writer.h"

struct job {
	const struct options *options;
	struct report report;
	bool writes_capture;
	struct output output;
	struct writer writer;
	struct printer printer; /* The printer is open only if options->prints_text. */
	struct protected_files inputs;
	struct protected_files parts; /* The inputs that are data.N files of a directory. */
	struct stream_summary read;   /* The totals of all inputs. */
};

/* Call these four functions in order, and call job_close() even after an error. */
must_check struct error *job_open(struct job *job, const struct options *options);
must_check struct error *job_open_input(struct job *job, struct reader *reader, const char *path);
must_check struct error *job_open_output(struct job *job);
must_check struct error *job_begin_writing(struct job *job, struct header *header);

/* Takes the place of job_open_input() for an input that the tool opens later. */
must_check struct error *job_protect_input(struct job *job, const char *path, struct stat identity);

/* Refuses an output that would replace a data.N file. Only a tool's own outputs need this call. */
must_check struct error *job_check_parts(const struct job *job, const struct output *output);

/* Adds an input that has been read to the report. */
void job_count_input(struct job *job, const struct reader *reader);

/* Completes the outputs, as FILE.partial if `outcome` is an error. Returns the first error. */
must_check struct error *job_finish(struct job *job, struct error *outcome);

/* Writes the report and frees the job. Returns `outcome`, or else an error from the report. */
must_check struct error *job_close(struct job *job, struct error *outcome);
