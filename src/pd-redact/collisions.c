#include "collisions.h"

#include <unistd.h>

#define REPORT_COLLIDES "the report would overwrite the key or the map"

static bool is_same_regular_file(const char *a, const char *b)
{
	struct stat first, second;

	return a && b && !stat(a, &first) && !stat(b, &second) && S_ISREG(first.st_mode) &&
	       first.st_dev == second.st_dev && first.st_ino == second.st_ino;
}

struct error *check_file_names(const struct options *options, const struct redact_options *wanted)
{
	if (is_same_regular_file(options->report, wanted->key) ||
	    is_same_regular_file(options->report, wanted->map))
		return error_new(ERROR_USAGE, REPORT_COLLIDES);
	return NULL;
}

struct error *check_open_outputs(struct stand_ins *stand_ins, struct job *job)
{
	const struct protected_files key = { &stand_ins->key.file, 1 };
	const struct output *map = &stand_ins->map, messages = { .fd = STDERR_FILENO };
	struct output *report = &job->report.output;
	struct error *err;

	if (report->name &&
	    (output_is_among(report, key) || (map->name && outputs_collide(map, report)))) {
		output_close(report);
		return error_new(ERROR_USAGE, REPORT_COLLIDES);
	}
	if (output_is_among(&job->output, key) || (map->name && output_is_among(map, key)))
		return error_new(ERROR_USAGE, "the output or the map would overwrite the key");
	if ((err = job_check_parts(job, map)))
		return err;
	if (map->name && (output_is_among(map, job->inputs) || outputs_collide(map, &job->output)))
		return error_new(ERROR_USAGE, "the map needs a file of its own");
	if (outputs_collide(&messages, &job->output))
		return error_new(ERROR_USAGE,
				 "stderr goes to the output, where warnings would show private "
				 "names; send it elsewhere, or use -o FILE");
	return NULL;
}
