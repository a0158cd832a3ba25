/* pd-redact: make a capture fit to share. */
#include "base/alloc.h"
#include "base/text.h"
#include "cli/status.h"
#include "redact_filter.h"

must_check static struct error *add_kept(void *keep, const char *list)
{
	auto_free char *copy = xstrdup(list);
	struct error *err;
	int choice;

	for (char *rest = copy; rest;) {
		if ((err = option_choose(trim_line(strsep(&rest, ",")), KEEP_CHOICES, &choice)))
			return err;
		*(unsigned int *)keep |= BIT(choice);
	}
	return NULL;
}

int main(int argc, char **argv)
{
	struct redact_options wanted = { 0 };
	const struct cli_option own[] = {
		{ "keep", 0, "LIST", .help = "do not replace these: " KEEP_CHOICES, .set = add_kept,
		  &wanted.keep, .is_list = true },
		{ "key", 0, "FILE", .help = "use this key, or create it, so that captures agree",
		  .set = option_set_string, &wanted.key },
		{ "map", 0, "FILE",
		  .help = "list each stand-in and its original there; keep it private",
		  .set = option_set_string, &wanted.map },
		{ 0 },
	};
	const struct tool tool = {
		.name = "pd-redact",
		.summary = "Remove private names, addresses and memory from a perf.data capture.",
		.options = own,
	};
	struct options options;
	struct error *err = options_parse(&options, &tool, argc, argv);

	if (!err)
		err = redact_filter_run(&options, &wanted);
	return conclude(err, options.strict);
}
