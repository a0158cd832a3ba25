/* pd-buildid: give mappings their build ids, and keep the binaries that samples hit. */
#include <math.h>
#include <unistd.h>

#include "buildid_filter.h"
#include "cli/finder_options.h"
#include "cli/status.h"
#include "kernel_maps.h"
#include "known_ids.h"
#include "pd-buildid/cache/cache_check.h"

struct wishes {
	const char *cache;
	bool no_cache;
	bool list, missing, kernel_maps, verify, prune; /* at most one */
	double days;
};

must_check static struct error *set_prune(void *target, const char *value)
{
	struct wishes *wishes = target;
	char *end;

	wishes->prune = true;
	wishes->days = strtod(value, &end);
	if (end == value || *end || !isfinite(wishes->days) || wishes->days < 0)
		return error_new(ERROR_USAGE, "'%s' is not a number of days", value);
	return NULL;
}

must_check static struct error *run_without_input(const struct options *options,
						  const struct wishes *wishes,
						  const struct cache *cache)
{
	struct job job;
	struct error *err;

	if (options->input)
		return error_new(ERROR_USAGE,
				 "--kernel-maps, --verify-cache and --prune read no capture");
	if ((err = job_open(&job, options)) || (err = job_open_output(&job)))
		return job_close(&job, err);
	if (wishes->kernel_maps)
		kernel_maps_print(&job.printer.text);
	else if (access(cache->path, R_OK))
		err = error_errno("cannot read %s", cache->path);
	else
		err = wishes->verify ? cache_verify(cache, &job) :
				       cache_prune(cache, wishes->days, &job);
	return job_close(&job, job_finish(&job, err));
}

must_check static struct error *run(struct options *options, const struct wishes *wishes,
				    struct stamper *stamper)
{
	const int nr_purposes = wishes->list + wishes->missing + wishes->kernel_maps +
				wishes->verify + wishes->prune;
	struct cache *cache = &stamper->finder.cache;
	struct error *err;

	if (nr_purposes > 1)
		return error_new(ERROR_USAGE, "give only one of --list, --missing, --kernel-maps, "
					      "--verify-cache and --prune");
	if (wishes->no_cache && wishes->cache)
		return error_new(ERROR_USAGE, "--cache and --no-cache contradict each other");
	if ((err = finder_set_cache(&stamper->finder,
				    wishes->no_cache ? "/dev/null" : wishes->cache)))
		return err;
	if (!cache->path && (wishes->missing || wishes->verify || wishes->prune))
		return error_new(ERROR_USAGE,
				 "there is no cache to look at; name one with --cache");
	if (stamper->finder.debuginfod.is_enabled && (nr_purposes || !cache->path))
		return error_new(ERROR_USAGE, "--debuginfod serves only to fill a cache");

	options->prints_text = nr_purposes;
	if (wishes->kernel_maps || wishes->verify || wishes->prune)
		return run_without_input(options, wishes, cache);
	if (nr_purposes)
		stamper->purpose = wishes->list ? PURPOSE_LIST : PURPOSE_LIST_MISSING;
	return filter_run(options, &stamper_hooks, stamper);
}

int main(int argc, char **argv)
{
	struct stamper stamper = { 0 };
	struct finder *finder = &stamper.finder;
	struct wishes wishes = { 0 };
	const struct cli_option own[] = {
		{ "cache", 0, "DIR", .help = "copy the binaries there (default: perf's, ~/.debug)",
		  .set = option_set_string, &wishes.cache },
		{ "no-cache", .help = "copy nothing", .set = option_set_flag, &wishes.no_cache },
		{ "all", .help = "copy every binary, not only those that were hit",
		  .set = option_set_flag, &stamper.hits.all_are_hit },
		FINDER_OPTIONS(finder),
		{ "debuginfod", 0, "URLS", true, "ask debuginfod for what is not found",
		  debuginfod_enable, &stamper.finder.debuginfod },
		{ "known-build-ids", 0, "FILE",
		  .help = "vouch for the ids in FILE, as --list prints", .set = known_ids_read,
		  &stamper.known },
		{ "list", .help = "print the capture's build ids", .set = option_set_flag,
		  &wishes.list },
		{ "missing", .help = "print the binaries that were hit and are not cached",
		  .set = option_set_flag, &wishes.missing },
		{ "kernel-maps", .help = "print the running kernel's and modules' ids and ranges",
		  .set = option_set_flag, &wishes.kernel_maps },
		{ "verify-cache", .help = "print the cache's entries that are not what they claim",
		  .set = option_set_flag, &wishes.verify },
		{ "prune", 0, "DAYS", .help = "remove older JIT images from the cache",
		  .set = set_prune, &wishes },
		{ 0 },
	};
	const struct tool tool = {
		.name = "pd-buildid",
		.summary = "Add build ids to a perf.data capture, and fill perf's build-id cache.",
		.options = own,
	};
	struct options options;
	struct error *err = options_parse(&options, &tool, argc, argv);

	if (!err)
		err = run(&options, &wishes, &stamper);
	identifier_release(&stamper.identifier);
	path_ids_release(&stamper.known);
	finder_release(finder);
	return conclude(err, options.strict);
}
