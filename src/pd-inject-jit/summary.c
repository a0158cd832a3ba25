#include "summary.h"

#include "base/diag.h"

/* The report lists no more dumps than this, so that a run may be endless. */
#define MAX_DUMPS_LISTED 4096

/* Warns that `what` is unresolved because of `cause`. Each piece of `advice` is printed once. */
static void warn_and_advise(struct given_advice *given, const char *what, const char *cause,
			    const char *advice)
{
	for (size_t i = 0; advice && i < given->count; i++)
		if (!strcmp(advice, given->list[i]))
			advice = NULL;
	if (advice)
		ARRAY_APPEND(given->list, given->count, advice);
	diag_unresolved(what, "%s%s%s", cause, advice ? "; " : "", advice ? advice : "");
}

/* Returns the runtime whose files name a process's code, which for a worker is its parent. */
static const struct runtime *find_writer(const struct runtime_table *runtimes,
					 const struct jit_samples *counts)
{
	const struct runtime *runtime = runtimes_find(runtimes, counts->pid), *parent;

	if (runtime && (runtime->has_marker || runtime->has_dump || runtime->map.path))
		return runtime;
	parent = counts->parent_pid ? runtimes_find(runtimes, counts->parent_pid) : NULL;
	if (parent && (!runtime || parent->has_marker || parent->has_dump || parent->map.path))
		return parent;
	return runtime;
}

struct diagnosis {
	const char *cause;
	const char *advice; /* What the user can do, or NULL. */
};

/* Explains why code has no name in a process. `runtime` is NULL if none was seen there. */
static struct diagnosis diagnose(const struct runtime *runtime)
{
	const struct runtime_kind *kind = runtime ? runtime->kind : NULL;

	if (runtime && !runtime->map.path && runtime->map.problem)
		return (struct diagnosis){ "its perf map cannot be read", runtime->map.problem };
	/* The failed search for the mapped jitdump has already given advice, so give none here. */
	if (runtime && !runtime->map.path && runtime->has_marker && !runtime->has_dump)
		return (struct diagnosis){ "its jitdump was not found" };
	if (!runtime || (!runtime->has_dump && !runtime->map.path))
		return (struct diagnosis){
			"no jitdump or perf map was found for it (see --jit-dir and --root)",
			runtime_advice(kind, ADVICE_NO_FILE)
		};
	if (!runtime->has_dump)
		return (struct diagnosis){
			"its perf map does not list that code, or is older than the process",
			runtime_advice(kind, ADVICE_OLD_MAP)
		};
	if (runtime->dump_is_cut)
		return (struct diagnosis){ "the end of its dump is missing",
					   runtime_advice(kind, ADVICE_UNWRITTEN) };
	if (runtime->is_running && !runtime->map.path)
		return (struct diagnosis){
			"it is still running, and has not written out its newest code",
			runtime_advice(kind, ADVICE_UNWRITTEN)
		};
	return (struct diagnosis){ "its dump does not list that code at that time",
				   runtime_advice(kind, ADVICE_UNLISTED) };
}

static void warn_count(const char *what, u64 count, const char *message)
{
	if (count)
		diag_unresolved(what, "%" PRIu64 " %s", count, message);
}

void summary_add_samples(struct summary *summary, const struct runtime_table *runtimes,
			 const struct jit_samples *counts)
{
	auto_free char *what = xasprintf("pid %d", counts->pid);
	const u64 total = counts->named + counts->ambiguous + counts->unnamed;
	const u64 callers = counts->named_callers + counts->unnamed_callers;
	const struct diagnosis found = diagnose(find_writer(runtimes, counts));

	if (counts->unnamed) {
		auto_free char *cause =
			xasprintf("%" PRIu64 " of %" PRIu64 " samples in JIT code have no name: %s",
				  counts->unnamed, total, found.cause);

		warn_and_advise(&summary->given, what, cause, found.advice);
	}
	/* Broken frame pointers give a few false callers, which are not worth a warning. */
	if (counts->unnamed_callers > MAX(callers, total) / 100) {
		auto_free char *cause =
			xasprintf("%" PRIu64 " of %" PRIu64 " callers in JIT code have no name: %s",
				  counts->unnamed_callers, callers, found.cause);

		warn_and_advise(&summary->given, what, cause, found.advice);
	}
	warn_count(what, counts->ambiguous,
		   "samples are at addresses that its perf map lists more than "
		   "once, and got the last name; a jitdump has the times");
	summary->samples += total;
	summary->unnamed += counts->unnamed;
	summary->callers += callers;
	summary->unnamed_callers += counts->unnamed_callers;
}

static void report_samples(const struct summary *summary, const struct sample_counter *counter,
			   double max_unnamed)
{
	const u64 all = summary->samples + counter->ended.named, unnamed = summary->unnamed;
	struct report *report = summary->report;

	warn_count(
		"samples", counter->nr_late,
		"in JIT code came after their rounds, and may have the name of older code; use --all");
	report_count(report, "jit_samples", all);
	report_count(report, "jit_samples_unnamed", unnamed);
	report_count(report, "jit_callers", summary->callers + counter->ended.named_callers);
	report_count(report, "jit_callers_unnamed", summary->unnamed_callers);
	if (100 * (double)unnamed > max_unnamed * (double)all) {
		diag_error(
			"%.2f%% of the samples in JIT code have no name; --max-unnamed allows %g%%",
			100 * (double)unnamed / (double)all, max_unnamed);
		diag_fail_check();
	}
}

/* Tells whether a sample may have been in the JIT code of the dump's writers. */
static bool may_be_sampled(const struct jitdump *dump, const struct jit_replay *replay)
{
	const struct jit_samples *counts;

	HASH_FIND_INT(replay->counter.by_pid, &dump->marker.runtime->ns.pid, counts);
	return counts || dump->source.was_sampled || dump->has_had_children ||
	       replay->env->has_user_stacks;
}

/* Warns of a cut dump only if names might be lost, since many processes end without flushing. */
static void warn_of_ending(const struct jitdump *dump, const struct jit_replay *replay,
			   struct given_advice *given)
{
	const struct runtime *runtime = dump->marker.runtime;
	auto_free char *cause = NULL;

	if (dump->ending == ENDS_WHOLE || runtime->map.path || !may_be_sampled(dump, replay))
		return;
	cause = dump->ending == ENDS_BEFORE_HEADER ?
			xstrdup("the dump is empty") :
			xasprintf("offset 0x%" PRIx64
				  ": the dump ends inside a record, so its newest code is missing",
				  dump->next_record);
	warn_and_advise(given, dump->marker.path, cause,
			runtime_advice(runtime->kind, ADVICE_UNWRITTEN));
}

static void warn_of_unused(const struct named_dumps *dumps)
{
	for (size_t i = 0; i < dumps->count; i++)
		if (!dumps->list[i].was_used)
			diag_unresolved(dumps->list[i].path,
					"the capture shows no JIT code in pid %d; --dump takes the "
					"pid that perf recorded",
					dumps->list[i].pid);
}

static void warn_of_losses(const struct jitdump *dump, const struct jit_env *env)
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
	/* A child that closes its parent's dump rewrites half a record, so do not warn then. */
	if (!dump->marker.runtime->child_has_dump)
		warn_count(path, dump->stats.malformed, "malformed records were skipped");
	warn_count(path, dump->stats.unknown_pid,
		   "functions are of processes that cannot be told apart");
	warn_count(path, env->has_user_stacks ? dump->source.nr_packed : 0,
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

void summary_add_dump(struct summary *summary, const struct jit_replay *replay,
		      const struct jitdump *dump)
{
	/* Skip a dump that was only guessed and never read: it is not from this capture. */
	if (dump->marker.is_assumed && !dump->next_record)
		return;
	warn_of_ending(dump, replay, &summary->given);
	warn_of_losses(dump, replay->env);
	summary->functions += dump->stats.injected;
	if (summary->dumps++ < MAX_DUMPS_LISTED)
		report_append(summary->report, "dumps", describe_dump(dump));
}

void summary_add_map(struct summary *summary, const struct perf_map *map)
{
	summary->maps += !!map->path;
	warn_count(map->path, map->nr_malformed, "lines are not START SIZE NAME, and were skipped");
}

void summary_finish(struct summary *summary, const struct runtime_table *runtimes,
		    const struct jit_replay *replay, double max_unnamed)
{
	const struct sample_counter *counter = &replay->counter;
	struct report *report = summary->report;

	warn_of_unused(&replay->env->named_dumps);
	for (size_t i = 0; i < runtimes->nr_dumps; i++)
		summary_add_dump(summary, replay, runtimes->dumps[i]);
	for (size_t i = 0; i < runtimes->count; i++)
		summary_add_map(summary, &runtimes->all[i]->map);
	for (const struct jit_samples *counts = counter->by_pid; counts; counts = counts->hh.next)
		summary_add_samples(summary, runtimes, counts);
	report_count(report, "dumps", summary->dumps);
	report_count(report, "perf_maps", summary->maps);
	report_count(report, "functions", summary->functions + replay->fallback.nr_injected);
	report_count(report, "functions_injected", replay->env->images.nr_functions);
	report_count(report, "images", replay->env->images.nr_written);
	report_count(report, "anchors_injected", replay->jit.injection.mmaps.nr_anchors);
	report_count(report, "mappings_injected", replay->jit.injection.mmaps.nr_mappings);
	report_samples(summary, counter, max_unnamed);
	free(summary->given.list);
}
