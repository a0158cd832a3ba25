/* pd-cat: copy, convert, merge, filter, sort, compress and salvage captures. */
#include "cli/filter.h"
#include "cli/status.h"
#include "context.h"
#include "rewrite.h"

must_check static struct error *set_codec(void *codec, const char *value)
{
	int choice;
	struct error *err = option_choose(value, CODEC_NAMES, &choice);

	if (!err)
		*(const struct codec **)codec = codecs[choice];
	return err;
}

must_check static struct error *run(struct options *options, struct cat_options *opts)
{
	const char *const *paths = (const char *const *)options->operands;
	size_t count = options->nr_operands, nr_stdin = 0;
	const bool rewrites = count > 1 || opts->sort || opts->viewer || opts->perf_version ||
			      criteria_are_given(&opts->criteria);

	if (count && options->input)
		return error_new(ERROR_USAGE, "name the inputs either with -i or without");
	for (size_t i = 0; i < count; i++)
		if (!strcmp(paths[i], "-") && nr_stdin++)
			return error_new(ERROR_USAGE, "stdin can be read only once");
	if (count)
		options->input = paths[0];

	if (rewrites && opts->context)
		return error_new(
			ERROR_USAGE,
			"--context works on a plain copy of one input; pipe the result to another pd-cat");
	if (opts->context)
		return copy_with_context(options, opts->context);
	if (rewrites)
		return rewrite(options, opts, count ? paths : &options->input, MAX(count, 1));
	return filter_run(options, &(struct filter_hooks){ 0 }, NULL);
}

int main(int argc, char **argv)
{
	struct options options;
	struct cat_options opts = { 0 };
	struct criteria *keep = &opts.criteria;
	const struct cli_option own[] = {
		{ "time", 0, "START,STOP", .help = "keep the samples of this time, in seconds",
		  .set = times_add, &keep->times, .is_list = true },
		{ "pid", 0, "LIST", .help = "... of these processes", .set = numbers_add,
		  &keep->pids, .is_list = true },
		{ "tid", 0, "LIST", .help = "... of these threads", .set = numbers_add, &keep->tids,
		  .is_list = true },
		{ "comm", 0, "LIST", .help = "... of threads with these names", .set = names_add,
		  &keep->comms, .is_list = true },
		{ "cpu", 0, "LIST", .help = "... on these CPUs", .set = numbers_add, &keep->cpus,
		  .is_list = true },
		{ "event", 0, "LIST", .help = "... of these events", .set = events_add,
		  &keep->events, .is_list = true },
		{ "cgroup", 0, "PATH", .help = "... in this cgroup or below it", .set = cgroup_add,
		  &keep->cgroups, .is_list = true },
		{ "sort", .help = "order the records by time", .set = option_set_flag, &opts.sort },
		{ "context", 0, "FILE", .help = "add what was still live at the end of FILE",
		  .set = option_set_string, &opts.context },
		{ "salvage", .help = "skip damage, and keep every whole record",
		  .set = option_set_flag, &options.salvage },
		COMPRESSION_OPTION(&options),
		{ "compress", 0, "CODEC", .help = "compress the whole stream: " CODEC_NAMES,
		  .set = set_codec, &options.compression.codec },
		{ "for-perf", 0, "VERSION",
		  .help = "make it readable by an older perf, such as 6.1",
		  .set = downgrade_set_version, &opts.perf_version },
		{ "for-viewer", 0, "NAME", .help = "make its JIT code suit a viewer: " VIEWER_NAMES,
		  .set = viewer_set_kind, &opts.viewer },
		{ 0 },
	};
	const struct tool tool = {
		.name = "pd-cat",
		.summary =
			"Copy a perf.data capture, or merge several; convert, filter or salvage it.",
		.operands = "[FILE]...",
		.options = own,
	};
	struct error *err = options_parse(&options, &tool, argc, argv);

	if (!err)
		err = run(&options, &opts);
	criteria_release(keep);
	return conclude(err, options.strict);
}
