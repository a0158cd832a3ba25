/* pd-split: cut a stream into captures that each stand alone. */
#include <ctype.h>
#include <stdlib.h>

#include "cli/status.h"
#include "splitter.h"

#define DEFAULT_SECONDS 60
#define MAX_SECONDS 1e9
#define MAX_BYTES 1e15

must_check static struct error *set_every(void *every_ns, const char *value)
{
	double seconds;
	struct error *err = option_parse_amount(&seconds, value, "s", MAX_SECONDS);

	if (!err && !(*(u64 *)every_ns = (u64)(seconds * NSEC_PER_SEC + 0.5)))
		return error_new(ERROR_USAGE, "a piece must last longer than 0 seconds");
	return err;
}

must_check static struct error *set_size(void *size, const char *value)
{
	static const char units[] = "BKMG";
	char *end;
	double bytes = strtod(value, &end);
	const char *unit = *end ? strchr(units, toupper((u8)*end)) : units;

	if (unit)
		bytes *= (double)BIT(10 * (unit - units));
	if (!unit || strlen(end) > 1 || !(bytes >= 1 && bytes <= MAX_BYTES))
		return error_new(ERROR_USAGE, "'%s' is not a size such as 4096, 500K, 10M or 1G",
				 value);
	*(u64 *)size = (u64)bytes;
	return NULL;
}

must_check static struct error *set_keep(void *keep, const char *value)
{
	char *end;
	const long long number = strtoll(value, &end, 10);

	if (*end || number < 1)
		return error_new(ERROR_USAGE, "'%s' is not a whole number of 1 or more", value);
	*(u64 *)keep = number;
	return NULL;
}

must_check static struct error *run(struct options *options, struct split_options *opts)
{
	if (options->output)
		return error_new(ERROR_USAGE, "there is no -o; give the pieces' prefix instead");
	if (options->nr_operands > 1)
		return error_new(ERROR_USAGE, "unexpected argument '%s'; name the input with -i",
				 options->operands[1]);
	if (options->nr_operands)
		opts->prefix = options->operands[0];
	if (!opts->every_ns && !opts->size)
		opts->every_ns = DEFAULT_SECONDS * NSEC_PER_SEC;
	options->opens_outputs = true;
	return split(options, opts);
}

int main(int argc, char **argv)
{
	struct options options;
	struct split_options opts = { .prefix = "perf-" };
	const struct cli_option own[] = {
		{ "every", 0, "SECONDS", .help = "cut after this much of the capture's time",
		  .set = set_every, &opts.every_ns },
		{ "size", 0, "BYTES", .help = "cut after this many bytes; K, M or G may follow",
		  .set = set_size, &opts.size },
		{ "filter", 0, "COMMAND",
		  .help = "pipe each piece to COMMAND, with its name in $FILE",
		  .set = option_set_string, &opts.command },
		{ "keep", 0, "N", .help = "remove all but the newest N pieces", .set = set_keep,
		  &opts.keep },
		COMPRESSION_OPTION(&options),
		{ 0 },
	};
	const struct tool tool = {
		.name = "pd-split",
		.summary = "Cut a perf.data stream into captures that each stand alone:\n"
			   "PREFIX000000.data and onwards, by default one a minute.",
		.operands = "[PREFIX]",
		.options = own,
		.refuses_output = true,
	};
	struct error *err = options_parse(&options, &tool, argc, argv);

	if (!err)
		err = run(&options, &opts);
	return conclude(err, options.strict);
}
