/* A run: the capture or the text that it writes, and its report. */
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
	struct printer printer; /* if options->prints_text */
	struct protected_files inputs;
	struct stream_summary read; /* all inputs together */
};

/* These are called in order. Whatever they return, job_close() follows. */
must_check struct error *job_open(struct job *job, const struct options *options);
must_check struct error *job_open_input(struct job *job, struct reader *reader, const char *path);
must_check struct error *job_open_output(struct job *job);
must_check struct error *job_begin_writing(struct job *job, struct header *header);

/* Adds an input that has been read to the report. */
void job_count_input(struct job *job, const struct reader *reader);

/* Whatever `outcome` is, keeps what was written. Returns the run's outcome. */
must_check struct error *job_finish(struct job *job, struct error *outcome);

/* Writes the report, and returns the run's outcome. */
must_check struct error *job_close(struct job *job, struct error *outcome);
