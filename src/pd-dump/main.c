/* pd-dump: show a capture as perf's text, as JSON, or as folded stacks. */
#include <errno.h>
#include <unistd.h>

#include "base/diag.h"
#include "cli/finder_options.h"
#include "cli/status.h"
#include "dumper.h"

#define WEIGHTS "samples|period"

struct wishes {
	const char *cache, *weight;
};

must_check static struct error *refuse_both(bool one, bool other, const char *names)
{
	return one && other ? error_new(ERROR_USAGE, "%s do not go together", names) : NULL;
}

must_check static struct error *run(struct options *options, const struct wishes *wishes,
				    struct dumper *dumper)
{
	const bool is_summary = dumper->wants_header || dumper->wants_stats;
	const bool is_folded = dumper->wants_folded;
	struct scene *scene = &dumper->scene;
	struct error *err;
	int weight = 0;

	scene->wants_symbols |= scene->wants_lines || is_folded;
	if ((err = refuse_both(is_folded, dumper->emitter.is_json, "--folded and --json")) ||
	    (err = refuse_both(is_folded, dumper->selection.nr_types, "--folded and --type")) ||
	    (err = refuse_both(is_folded, dumper->unsorted, "--folded and --unsorted")) ||
	    (err = refuse_both(is_summary, scene->wants_symbols,
			       "--header or --stats, and symbols,")) ||
	    (err = refuse_both(is_summary, dumper->selection.nr_types || dumper->selection.event,
			       "--header or --stats, and --type or --event,")) ||
	    (wishes->weight && (err = option_choose(wishes->weight, WEIGHTS, &weight))))
		return err;
	if (wishes->weight && !is_folded)
		return error_new(ERROR_USAGE, "--weight is for --folded");
	if (scene->wants_symbols && (err = finder_set_cache(&scene->library.finder, wishes->cache)))
		return err;
	dumper->folded.by_period = weight;
	options->prints_text = true;
	err = filter_run(options, &dumper_hooks, dumper);
	/* Only now, since an earlier filter of the pipeline may make it. */
	if (wishes->cache && access(wishes->cache, F_OK))
		diag_notice("--cache %s: %s", wishes->cache, strerror(errno));
	return err;
}

int main(int argc, char **argv)
{
	struct dumper dumper = { 0 };
	struct wishes wishes = { 0 };
	struct options options;
	const struct cli_option own[] = {
		{ "no-hex", .help = "leave out each record's bytes", .set = option_set_flag,
		  &dumper.no_hex },
		{ "unsorted", .help = "keep the stream's order, instead of that of time",
		  .set = option_set_flag, &dumper.unsorted },
		{ "type", 0, "LIST", .help = "show only records of these types",
		  .set = selection_add_types, &dumper.selection },
		{ "event", 0, "NAME", .help = "show only the samples of this event",
		  .set = option_set_string, &dumper.selection.event },
		{ "header", .help = "show the header instead of the records",
		  .set = option_set_flag, &dumper.wants_header },
		{ "stats", .help = "show counts, sizes and losses instead", .set = option_set_flag,
		  &dumper.wants_stats },
		{ "json", .help = "print JSON Lines", .set = option_set_flag,
		  &dumper.emitter.is_json },
		{ "symbols", .help = "name the addresses in samples", .set = option_set_flag,
		  &dumper.scene.wants_symbols },
		{ "srcline", .help = "... and give their source lines", .set = option_set_flag,
		  &dumper.scene.wants_lines },
		{ "folded", .help = "print each distinct stack and its count, for flame graphs",
		  .set = option_set_flag, &dumper.wants_folded },
		{ "weight", 0, "WHAT", .help = "what --folded adds up: " WEIGHTS,
		  .set = option_set_string, &wishes.weight },
		{ "tee", 0, "FILE", .help = "print into FILE, and pass the capture on",
		  .set = option_set_string, &options.tee },
		{ "cache", 0, "DIR", .help = "take binaries from this cache or bundle first",
		  .set = option_set_string, &wishes.cache },
		FINDER_OPTIONS(&dumper.scene.library.finder),
		{ 0 },
	};
	const struct tool tool = {
		.name = "pd-dump",
		.summary =
			"Show a perf.data capture as perf report -D does, as JSON, or as folded stacks.",
		.options = own,
	};
	struct error *err = options_parse(&options, &tool, argc, argv);

	if (!err)
		err = run(&options, &wishes, &dumper);
	scene_release(&dumper.scene);
	selection_release(&dumper.selection);
	return conclude(err, options.strict);
}
