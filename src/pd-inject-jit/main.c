/* pd-inject-jit: name the code that JIT runtimes describe in their jitdumps. */
#include "cli/status.h"
#include "injector.h"

int main(int argc, char **argv)
{
	struct injector injector = { 0 };
	const struct cli_option own[] = {
		{ "cache", 0, "DIR", .help = "write the images there (default: ~/.debug)",
		  .set = option_set_string, &injector.cache_directory },
		{ "jit-dir", 0, "DIR", .help = "look for dumps in DIR too",
		  .set = roots_add_directory, &injector.places.jit_dirs },
		{ "root", 0, "[PID=]DIR", .help = "resolve recorded paths inside DIR",
		  .set = roots_add, &injector.places.roots },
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
	roots_release(&injector.places.jit_dirs);
	roots_release(&injector.places.roots);
	return conclude(err, options.strict);
}
