/* pd-leaf: print the innermost function of each sample. */
#include "base/text.h"
#include "cli/session_filter.h"
#include "cli/status.h"

must_check static struct error *print_leaf(void *state, const struct resolved_sample *sample)
{
	struct session_filter *sf = state;
	struct printer *printer = &sf->filter->job.printer;
	const char *symbol =
		sample->nr_frames ? frame_name(&sf->session, &sample->frames[0])->symbol : NULL;
	auto_free char *escaped = text_escape(symbol ? symbol : "[unknown]");

	buffer_printf(&printer->text, "%s\n", escaped);
	printer_settle(printer);
	return NULL;
}

int main(int argc, char **argv)
{
	const struct session_filter_hooks hooks = { .ordered.sample = print_leaf };
	struct session_filter sf = { .wants_symbols = true };
	const struct cli_option own[] = { SESSION_OPTIONS(&sf), { 0 } };
	const struct tool tool = { "pd-leaf", "Print each sample's function.", .options = own };
	struct options options;
	struct error *err = options_parse(&options, &tool, argc, argv);

	options.prints_text = true;
	if (!err)
		err = session_filter_run(&sf, &options, &hooks, &sf);
	session_filter_release(&sf);
	return conclude(err, options.strict);
}
