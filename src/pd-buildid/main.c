/* pd-buildid: give mappings their build ids, and keep the binaries that samples hit. */
#include "cli/status.h"
#include "stamper.h"

int main(int argc, char **argv)
{
	struct stamper stamper = { 0 };
	const struct cli_option own[] = {
		{ "cache", 0, "DIR", .help = "copy the binaries there (default: ~/.debug)",
		  .set = option_set_string, &stamper.cache_directory },
		{ "no-cache", .help = "copy nothing", .set = option_set_flag, &stamper.no_cache },
		{ "all", .help = "copy every binary, not only those that were hit",
		  .set = option_set_flag, &stamper.all_are_hit },
		{ "root", 0, "[PID=]DIR", .help = "vouch for the files inside DIR",
		  .set = roots_add, &stamper.identifier.roots },
		{ 0 },
	};
	const struct tool tool = {
		.name = "pd-buildid",
		.summary = "Add build ids to a perf.data capture, and fill perf's build-id cache.",
		.options = own,
	};
	struct options options;
	struct error *err = options_parse(&options, &tool, argc, argv);

	if (!err && stamper.no_cache && stamper.cache_directory)
		err = error_new(ERROR_USAGE, "--cache and --no-cache contradict each other");
	if (!err)
		err = filter_run(&options, &stamper_hooks, &stamper);
	roots_release(&stamper.identifier.roots);
	return conclude(err, options.strict);
}
