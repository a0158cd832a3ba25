#include "summary.h"

#include "base/diag.h"

#define GIVE_A_MAP \
	"have it write a perf map (node --perf-basic-prof; jcmd PID Compiler.perfmap before the recording ends)"

static const char *advice_for(const struct runtime *runtime)
{
	if (!runtime || (!runtime->has_dump && !runtime->map.path))
		return "no jitdump or perf map was found for it; use --jit-dir or --root, or " GIVE_A_MAP;
	if (runtime->is_running && !runtime->map.path)
		return "it is still running, and has not written out its newest code; " GIVE_A_MAP;
	return runtime->has_dump ?
		       "its dump does not list that code at that time" :
		       "its perf map does not list that code, or is older than the process";
}

static void warn_count(const char *what, u64 count, const char *message)
{
	if (count)
		diag_unresolved(what, "%" PRIu64 " %s", count, message);
}

static void summarize_samples(struct report *report, const struct runtime_table *runtimes,
			      const struct sample_counter *counter, double max_unnamed)
{
	u64 all = 0, unnamed = 0;

	for (const struct jit_samples *counts = counter->by_pid; counts; counts = counts->hh.next) {
		auto_free char *what = xasprintf("pid %d", counts->pid);
		u64 total = counts->named + counts->ambiguous + counts->unnamed;
		const struct runtime *runtime = runtimes_find(runtimes, counts->pid);
		const char *problem = runtime && !runtime->map.path ? runtime->map.problem : NULL;

		if (counts->unnamed)
			diag_unresolved(what,
					"%" PRIu64 " of %" PRIu64
					" samples in JIT code have no name: %s%s",
					counts->unnamed, total,
					problem ? "its perf map cannot be read: " : "",
					problem ? problem : advice_for(runtime));
		warn_count(what, counts->ambiguous,
			   "samples are at addresses that its perf map lists more than "
			   "once, and got the last name; a jitdump has the times");
		all += total;
		unnamed += counts->unnamed;
	}
	report_count(report, "jit_samples", all);
	report_count(report, "jit_samples_unnamed", unnamed);
	if (100 * (double)unnamed > max_unnamed * (double)all) {
		diag_error(
			"%.2f%% of the samples in JIT code have no name; --max-unnamed allows %g%%",
			100 * (double)unnamed / (double)all, max_unnamed);
		diag_fail_check();
	}
}

static void warn_of_losses(const struct jitdump *dump)
{
	const char *path = dump->marker.path;
	const pid_t pid = dump->marker.runtime->ns.pid;

	if (dump->is_corrupt) {
		diag_unresolved(
			path,
			"pid %d and another process wrote to it at once; give each container "
			"a directory of its own",
			pid);
		return;
	}
	warn_count(path, dump->stats.malformed, "malformed records were skipped");
	warn_count(path, dump->stats.unknown_pid,
		   "functions are of processes that cannot be told apart");
	warn_count(path, dump->stats.not_unwindable,
		   "functions reuse addresses too often to be unwound through");
	warn_count(path, dump->stats.late,
		   "functions were written too late for their first samples");
}

static json_t *describe_dump(const struct jitdump *dump)
{
	return json_pack("{so si sI sI ss?}", "path", json_text(dump->marker.path), "pid",
			 dump->marker.runtime->ns.pid, "functions",
			 (json_int_t)dump->stats.injected, "clock_offset",
			 (json_int_t)dump->clock.offset, "clock_method",
			 align_method_name(dump->clock.method));
}

void summarize(struct report *report, const struct runtime_table *runtimes,
	       const struct jit_replay *replay, double max_unnamed)
{
	u64 functions = replay->fallback.nr_injected, maps = 0;

	for (size_t i = 0; i < runtimes->nr_dumps; i++) {
		warn_of_losses(runtimes->dumps[i]);
		functions += runtimes->dumps[i]->stats.injected;
		report_append(report, "dumps", describe_dump(runtimes->dumps[i]));
	}
	for (size_t i = 0; i < runtimes->count; i++) {
		const struct perf_map *map = &runtimes->all[i]->map;

		maps += !!map->path;
		warn_count(map->path, map->nr_malformed,
			   "lines are not START SIZE NAME, and were skipped");
	}
	report_count(report, "dumps", runtimes->nr_dumps);
	report_count(report, "perf_maps", maps);
	report_count(report, "functions", functions);
	report_count(report, "images", replay->env->images.nr_written);
	report_count(report, "mappings_injected", replay->mmaps.nr_mappings);
	summarize_samples(report, runtimes, &replay->counter, max_unnamed);
}
