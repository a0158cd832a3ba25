/* pd-buildid: give mappings their build ids, and keep the binaries that samples hit. */
#include <math.h>
#include <unistd.h>

#include "buildid/cache/cache_lock.h"
#include "buildid_filter.h"
#include "cli/finder_options.h"
#include "cli/status.h"
#include "kernel_maps.h"
#include "known_ids.h"
#include "pd-buildid/cache/cache_check.h"

must_check static struct error *set_prune(void *target, const char *value)
{
	struct buildid_options *own = target;
	char *end;

	own->prune = true;
	own->prune_days = strtod(value, &end);
	if (end == value || *end || !isfinite(own->prune_days) || own->prune_days < 0)
		return error_new(ERROR_USAGE, "'%s' is not a number of days", value);
	return NULL;
}

must_check static struct error *run_without_input(const struct options *options,
						  const struct buildid_options *own)
{
	const struct cache *cache = &own->finder.cache;
	struct job job;
	struct error *err;

	if (options->input)
		return error_new(ERROR_USAGE,
				 "--kernel-maps, --verify-cache and --prune read no capture");
	/* This run reads no JIT image, so it drops the locks that would stop its pruning. */
	cache_lease_end(cache);
	cache_lease_end(&own->finder.perf_cache);
	if ((err = job_open(&job, options)) || (err = job_open_output(&job)))
		return job_close(&job, err);
	if (own->kernel_maps)
		kernel_maps_print(&job.printer.text);
	else if (access(cache->path, R_OK))
		err = error_errno("cannot read %s", cache->path);
	else
		err = own->verify ? cache_verify(cache, &job) :
				    cache_prune(cache, own->prune_days, &job);
	return job_close(&job, job_finish(&job, err));
}

must_check static struct error *run(struct options *options, struct buildid_options *own)
{
	const int nr_modes = own->list + own->missing + own->kernel_maps + own->verify + own->prune;
	const char *cache_path = own->no_cache ? "/dev/null" : own->cache;
	struct cache *cache = &own->finder.cache;
	struct error *err;

	if (nr_modes > 1)
		return error_new(ERROR_USAGE, "give only one of --list, --missing, --kernel-maps, "
					      "--verify-cache and --prune");
	if (own->no_cache && own->cache)
		return error_new(ERROR_USAGE, "--cache and --no-cache contradict each other");
	if ((err = nr_modes ? finder_set_cache_to_read(&own->finder, cache_path) :
			      finder_set_cache(&own->finder, cache_path)))
		return err;
	if (own->prune && cache->tar)
		return error_new(ERROR_USAGE, "--prune needs a directory, and %s is none",
				 cache_path);
	if (own->symbols_only && (nr_modes || !cache->path))
		return error_new(ERROR_USAGE, "--symbols-only serves only to fill a cache");
	if (!cache->path && (own->missing || own->verify || own->prune))
		return error_new(ERROR_USAGE,
				 "there is no cache to look at; name one with --cache");
	if (own->finder.debuginfod.is_enabled && (nr_modes || !cache->path))
		return error_new(ERROR_USAGE, "--debuginfod serves only to fill a cache");

	options->prints_text = nr_modes;
	if (own->kernel_maps || own->verify || own->prune)
		return run_without_input(options, own);
	return buildid_filter_run(options, own);
}

int main(int argc, char **argv)
{
	struct buildid_options own = { 0 };
	const struct cli_option table[] = {
		{ "cache", 0, "DIR", .help = "copy the binaries there (default: perf's, ~/.debug)",
		  .set = option_set_string, &own.cache },
		{ "no-cache", .help = "copy nothing", .set = option_set_flag, &own.no_cache },
		{ "all", .help = "copy every binary, not only those that were hit",
		  .set = option_set_flag, &own.all },
		{ "symbols-only", .help = "leave code and data out of the copies",
		  .set = option_set_flag, &own.symbols_only },
		{ "skip-ids", 0, "FILE",
		  .help = "copy no binary whose id is in FILE, as --list prints",
		  .set = id_set_read, &own.skipped, .is_list = true },
		FINDER_OPTIONS(&own.finder),
		{ "debuginfod", 0, "URLS", true, "ask debuginfod for what is not found",
		  debuginfod_enable, &own.finder.debuginfod },
		{ "known-build-ids", 0, "FILE",
		  .help = "vouch for the ids in FILE, as --list prints", .set = known_ids_read,
		  &own.known, .is_list = true },
		{ "list", .help = "print the capture's build ids", .set = option_set_flag,
		  &own.list },
		{ "missing", .help = "print the binaries that were hit and are not cached",
		  .set = option_set_flag, &own.missing },
		{ "kernel-maps", .help = "print the running kernel's and modules' ids and ranges",
		  .set = option_set_flag, &own.kernel_maps },
		{ "verify-cache", .help = "print the cache's entries that are not what they claim",
		  .set = option_set_flag, &own.verify },
		{ "prune", 0, "DAYS", .help = "remove older JIT images from the cache",
		  .set = set_prune, &own },
		{ 0 },
	};
	const struct tool tool = {
		.name = "pd-buildid",
		.summary = "Add build ids to a perf.data capture, and fill perf's build-id cache.",
		.options = table,
	};
	struct options options;
	struct error *err = options_parse(&options, &tool, argc, argv);

	if (!err)
		err = run(&options, &own);
	path_ids_release(&own.known);
	id_set_free(own.skipped);
	finder_release(&own.finder);
	return conclude(err, options.strict);
}
