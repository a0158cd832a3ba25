/* pd-dump: show a capture as perf's text, as JSON, or as folded stacks. */
#include "cli/status.h"
#include "dumper.h"

#define WEIGHTS "samples|period"

must_check static struct error *refuse_both(bool one, bool other, const char *names)
{
	return one && other ? error_new(ERROR_USAGE, "%s do not go together", names) : NULL;
}

must_check static struct error *run(struct options *options, struct dump_options *wanted,
				    const char *weight, struct session_filter *sf)
{
	const bool is_summary = wanted->header || wanted->stats;
	const struct selection *selection = &wanted->selection;
	struct error *err;
	int by_period = 0;

	sf->wants_symbols |=
		sf->wants_lines || sf->wants_inlined || wanted->folded || wanted->max_unnamed >= 0;
	if ((err = refuse_both(wanted->folded, wanted->json, "--folded and --json")) ||
	    (err = refuse_both(wanted->folded, selection->nr_types, "--folded and --type")) ||
	    (err = refuse_both(wanted->folded, wanted->unsorted, "--folded and --unsorted")) ||
	    (err = refuse_both(is_summary, sf->wants_symbols,
			       "--header or --stats, and symbols,")) ||
	    (err = refuse_both(is_summary, selection->nr_types || selection->event,
			       "--header or --stats, and --type or --event,")) ||
	    (weight && (err = option_choose(weight, WEIGHTS, &by_period))))
		return err;
	if (weight && !wanted->folded)
		return error_new(ERROR_USAGE, "--weight is for --folded");
	wanted->by_period = by_period;
	if (wanted->max_unnamed < 0)
		wanted->max_unnamed = 100;
	options->prints_text = true;
	return dump_capture(sf, options, wanted);
}

int main(int argc, char **argv)
{
	struct dump_options wanted = { .max_unnamed = -1 };
	struct session_filter sf = { 0 };
	const char *weight = NULL;
	struct options options;
	const struct cli_option own[] = {
		{ "no-hex", .help = "leave out each record's bytes", .set = option_set_flag,
		  &wanted.no_hex },
		{ "unsorted", .help = "keep the stream's order, instead of that of time",
		  .set = option_set_flag, &wanted.unsorted },
		{ "type", 0, "LIST", .help = "show only records of these types",
		  .set = selection_add_types, &wanted.selection, .is_list = true },
		{ "event", 0, "NAME", .help = "show only the samples of this event",
		  .set = option_set_string, &wanted.selection.event },
		{ "header", .help = "show the header instead of the records",
		  .set = option_set_flag, &wanted.header },
		{ "stats", .help = "show counts, sizes and losses instead", .set = option_set_flag,
		  &wanted.stats },
		{ "json", .help = "print JSON Lines", .set = option_set_flag, &wanted.json },
		{ "symbols", .help = "name the addresses in samples", .set = option_set_flag,
		  &sf.wants_symbols },
		{ "srcline", .help = "... and give their source lines", .set = option_set_flag,
		  &sf.wants_lines },
		{ "inline", .help = "... and show inlined calls as frames", .set = option_set_flag,
		  &sf.wants_inlined },
		{ "max-unnamed", 0, "PERCENT", .help = "exit with 1 if more samples have no name",
		  .set = option_set_percentage, &wanted.max_unnamed },
		{ "folded", .help = "print each distinct stack and its count, for flame graphs",
		  .set = option_set_flag, &wanted.folded },
		{ "weight", 0, "WHAT", .help = "what --folded adds up: " WEIGHTS,
		  .set = option_set_string, &weight },
		{ "tee", 0, "FILE", .help = "print into FILE, and pass the capture on",
		  .set = option_set_string, &options.tee },
		SESSION_OPTIONS(&sf),
		{ 0 },
	};
	const struct tool tool = {
		.name = "pd-dump",
		.summary =
			"Show a perf.data capture as perf report -D does, as JSON, or as folded stacks.",
		.options = own,
		.print_more_help = selection_print_types,
	};
	struct error *err = options_parse(&options, &tool, argc, argv);

	if (!err)
		err = run(&options, &wanted, weight, &sf);
	session_filter_release(&sf);
	selection_release(&wanted.selection);
	return conclude(err, options.strict);
}
