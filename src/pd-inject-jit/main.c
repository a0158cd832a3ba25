/* pd-inject-jit: name the code that JIT runtimes describe in their jitdumps. */
#include "cli/status.h"
#include "injector.h"

must_check static struct error *set_seconds(void *seconds, const char *value)
{
	return option_parse_amount(seconds, value, "s", INT32_MAX);
}

int main(int argc, char **argv)
{
	struct injector injector = { .max_delay = NO_LIMIT, .max_unnamed = 100 };
	const struct cli_option own[] = {
		{ "all", .help = "inject every function, not only those that samples hit",
		  .set = option_set_flag, &injector.all },
		{ "cache", 0, "DIR", .help = "write the images there (default: perf's, ~/.debug)",
		  .set = option_set_string, &injector.cache_directory },
		{ "jit-dir", 0, "DIR", .help = "look for dumps and perf maps in DIR too",
		  .set = roots_add_directory, &injector.env.jit_dirs, .is_list = true },
		{ "dump", 0, "PID=FILE", .help = "take FILE as the jitdump of that process",
		  .set = named_dumps_add, &injector.env.named_dumps, .is_list = true },
		{ "root", 0, "[PID=]DIR", .help = "resolve recorded paths inside DIR",
		  .set = roots_add, &injector.env.roots, .is_list = true },
		{ "max-delay", 0, "SECONDS", .help = "withhold a round no longer than this",
		  .set = set_seconds, &injector.max_delay },
		{ "max-unnamed", 0, "PERCENT",
		  .help = "exit with 1 if more JIT samples stay unnamed",
		  .set = option_set_percentage, &injector.max_unnamed },
		{ 0 },
	};
	const struct tool tool = {
		.name = "pd-inject-jit",
		.summary = "Add mappings for JIT-compiled functions to a perf.data capture.",
		.options = own,
	};
	struct options options;
	struct error *err = options_parse(&options, &tool, argc, argv);

	if (!err)
		err = filter_run(&options, &injector_hooks, &injector);
	named_dumps_release(&injector.env.named_dumps);
	dump_listing_release(&injector.env.dump_listing);
	roots_release(&injector.env.jit_dirs);
	roots_release(&injector.env.roots);
	return conclude(err, options.strict);
}
