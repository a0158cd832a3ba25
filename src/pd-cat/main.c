/* pd-cat: copy a capture, in the mode that suits where it goes. */
#include "cli/filter.h"
#include "cli/status.h"

static struct error *copy(struct options *options)
{
	if (options->nr_operands + !!options->input > 1)
		return error_new(ERROR_USAGE, "more than one input");
	if (options->nr_operands)
		options->input = options->operands[0];
	return filter_run(options, &(struct filter_hooks){ 0 }, NULL);
}

int main(int argc, char **argv)
{
	const struct tool tool = {
		.name = "pd-cat",
		.summary = "Copy a perf.data capture, converting between file mode and pipe mode.",
		.operands = "[FILE]",
	};
	struct options options;
	struct error *err = options_parse(&options, &tool, argc, argv);

	if (!err)
		err = copy(&options);
	return conclude(err, options.strict);
}
