/* pd-unwind: turn the stack copies of perf record --call-graph dwarf into call chains. */
#include "cli/status.h"
#include "unwind_filter.h"

int main(int argc, char **argv)
{
	struct unwind_options wanted = { .max_unfinished = 100 };
	struct session_filter sf = { .wants_symbols = true };
	const struct cli_option own[] = {
		{ "keep-unfinished",
		  .help = "keep the copies of unfinished stacks, for a later run",
		  .set = option_set_flag, &wanted.keep_unfinished },
		{ "max-unfinished", 0, "PERCENT",
		  .help = "exit with 1 if more stacks are unfinished", .set = option_set_percentage,
		  &wanted.max_unfinished },
		SESSION_OPTIONS(&sf),
		{ 0 },
	};
	const struct tool tool = {
		.name = "pd-unwind",
		.summary = "Turn the stack copies in a perf.data capture into call chains.",
		.options = own,
	};
	struct options options;
	struct error *err = options_parse(&options, &tool, argc, argv);

	if (!err)
		err = unwind_filter_run(&sf, &options, &wanted);
	session_filter_release(&sf);
	return conclude(err, options.strict);
}
