#include "cli/options.h"

#include <errno.h>
#include <getopt.h>
#include <locale.h>
#include <stdio.h>
#include <string.h>

#include "base/alloc.h"
#include "base/buffer.h"
#include "base/diag.h"
#include "base/os/io.h"
#include "cli/status.h"

#define FORMATS "auto|file|pipe"
#define WHENS "auto|always|never"

/* For an option without a letter, getopt_long() returns LONG_ONLY plus the option's index. */
#define LONG_ONLY 256

struct option_table {
	struct cli_option *options;
	size_t count;
};

struct error *option_set_flag(void *flag, const char *value)
{
	*(bool *)flag = true;
	return NULL;
}

struct error *option_set_string(void *string, const char *value)
{
	if (!*value)
		return error_new(ERROR_USAGE, "the value is empty");
	*(const char **)string = value;
	return NULL;
}

struct error *option_parse_amount(double *amount, const char *value, const char *unit, double limit)
{
	char *end;

	*amount = strtod(value, &end);
	if (end == value || (*end && strcmp(end, unit) != 0) || !(*amount >= 0 && *amount <= limit))
		return error_new(ERROR_USAGE, "'%s' is not a number from 0 to %.0f", value, limit);
	return NULL;
}

struct error *option_set_percentage(void *percentage, const char *value)
{
	return option_parse_amount(percentage, value, "%", 100);
}

struct error *option_set_zstd_level(void *level, const char *value)
{
	char *end;
	long number = strtol(value ? value : "1", &end, 10);

	if (*end || number < 0 || number > MAX_ZSTD_LEVEL || (value && !*value))
		return error_new(ERROR_USAGE, "'%s' is not a level from 0 to %d", value,
				 MAX_ZSTD_LEVEL);
	*(int *)level = (int)number;
	return NULL;
}

struct error *option_choose(const char *value, const char *choices, int *choice)
{
	auto_free char *copy = xstrdup(choices);
	char *rest = copy;

	for (*choice = 0; rest; ++*choice)
		if (!strcmp(strsep(&rest, "|"), value))
			return NULL;
	return error_new(ERROR_USAGE, "'%s' is not one of %s", value, choices);
}

must_check static struct error *set_format(void *format, const char *value)
{
	return option_choose(value, FORMATS, format);
}

must_check static struct error *set_progress(void *progress, const char *value)
{
	return option_choose(value ? value : "always", WHENS, progress);
}

must_check static struct error *set_quiet(void *unused, const char *value)
{
	diagnostics.verbosity = VERBOSITY_QUIET;
	return NULL;
}

must_check static struct error *set_verbose(void *unused, const char *value)
{
	diagnostics.verbosity = VERBOSITY_VERBOSE;
	return NULL;
}

static void print_option(const struct cli_option *option)
{
	const int help_column = 28;
	int width = option->letter ? printf("  -%c, ", option->letter) : printf("      ");

	width += printf("--%s", option->name);
	if (option->value)
		width += printf(option->value_is_optional ? "[=%s]" : " %s", option->value);
	printf("%*s%s\n", MAX(help_column - width, 2), "", option->help);
}

static void print_help(const struct tool *tool, const struct option_table *table)
{
	printf("Usage: %s [OPTION]...%s%s\n%s\n\n", tool->name, tool->operands ? " " : "",
	       tool->operands ? tool->operands : "", tool->summary);
	for (size_t i = 0; i < table->count; i++)
		if (!tool->refuses_output || table->options[i].letter != 'o')
			print_option(&table->options[i]);
	if (tool->print_more_help)
		tool->print_more_help();
	printf("\nFor more, see %s(1) and pd-tools(7).\n", tool->name);
}

static void add_options(struct option_table *table, const struct cli_option *options)
{
	for (; options && options->name; options++)
		ARRAY_APPEND(table->options, table->count, *options);
}

static int option_code(const struct option_table *table, size_t i)
{
	return table->options[i].letter ? table->options[i].letter : LONG_ONLY + (int)i;
}

static struct option *describe_for_getopt(const struct option_table *table, struct buffer *letters)
{
	struct option *names = xzalloc((table->count + 1) * sizeof(*names));

	buffer_put(letters, ":", 1);
	for (size_t i = 0; i < table->count; i++) {
		const struct cli_option *option = &table->options[i];
		int has_arg = option->value ? required_argument : no_argument;

		if (option->value_is_optional)
			has_arg = optional_argument;
		names[i] = (struct option){ option->name, has_arg, NULL, option_code(table, i) };
		if (option->letter) {
			buffer_put(letters, &option->letter, 1);
			buffer_put(letters, "::", has_arg);
		}
	}
	buffer_put_zeros(letters, 1);
	return names;
}

static const struct cli_option *find_option(const struct option_table *table, int code)
{
	for (size_t i = 0; i < table->count; i++)
		if (option_code(table, i) == code)
			return &table->options[i];
	return NULL;
}

must_check static struct error *misuse(const struct option_table *table, const char *word)
{
	const struct cli_option *option = find_option(table, optopt);

	if (option)
		return error_new(ERROR_USAGE, "--%s %s", option->name,
				 option->value ? "needs a value" : "takes no value");
	if (optopt)
		return error_new(ERROR_USAGE, "unknown option '-%c'", optopt);
	return error_new(ERROR_USAGE, "unknown option '%s'", word);
}

/* Reports that `value` replaces an earlier one. `*last` is the option's last value, or NULL. */
static void note_value(const struct cli_option *option, const char **last, const char *value)
{
	if (*last && strcmp(*last, value) != 0 && !option->is_list) {
		auto_free char *what = xasprintf("--%s", option->name);

		diag_unresolved(what, "it takes one value, so '%s' replaces '%s'", value, *last);
	}
	*last = value;
}

must_check static struct error *apply_options(const struct option_table *table, int argc,
					      char **argv)
{
	auto_buffer struct buffer letters = { 0 };
	auto_free struct option *names = describe_for_getopt(table, &letters);
	auto_free const char **values = xzalloc(table->count * sizeof(*values));
	int code;

	while ((code = getopt_long(argc, argv, (char *)letters.data, names, NULL)) != -1) {
		const struct cli_option *option = find_option(table, code);
		auto_error struct error *err = NULL;

		if (!option)
			return misuse(table, argv[optind - 1]);
		err = option->set(option->target, optarg);
		if (err)
			return error_new(err->kind, "--%s: %s", option->name, err->cause);
		note_value(option, &values[option - table->options], optarg ? optarg : "");
	}
	return NULL;
}

struct input_paths {
	const char **list;
	size_t count;
};

must_check static struct error *add_input(void *target, const char *value)
{
	struct input_paths *inputs = target;

	ARRAY_APPEND(inputs->list, inputs->count, NULL);
	return option_set_string(&inputs->list[inputs->count - 1], value);
}

static void input_paths_release(struct input_paths *inputs)
{
	free(inputs->list);
}

struct error *options_parse(struct options *options, const struct tool *tool, int argc, char **argv)
{
	const bool takes_many_inputs = tool->operands && strstr(tool->operands, "...");
	on_scope_exit(input_paths_release) struct input_paths inputs = { 0 };
	bool help = false, version = false;
	const struct cli_option shared[] = {
		{ "input", 'i', "FILE", .help = "read FILE instead of stdin", .set = add_input,
		  &inputs, takes_many_inputs },
		{ "output", 'o', "FILE", .help = "write FILE instead of stdout",
		  .set = option_set_string, &options->output },
		{ "format", 0, "MODE", .help = "the output's mode: " FORMATS, .set = set_format,
		  &options->format },
		{ "report", 0, "FILE", .help = "write an account of the run as JSON",
		  .set = option_set_string, &options->report },
		{ "strict", .help = "exit with 1 if anything was left unresolved",
		  .set = option_set_flag, &options->strict },
		{ "progress", 0, "WHEN", true, "show progress: " WHENS, set_progress,
		  &options->progress },
		{ "quiet", 'q', .help = "print errors only", .set = set_quiet },
		{ "verbose", 'v', .help = "say what is being done", .set = set_verbose },
		{ "help", 'h', .help = "show this help", .set = option_set_flag, &help },
		{ "version", .help = "show the version", .set = option_set_flag, &version },
		{ 0 },
	};
	struct option_table table = { 0 };
	struct error *err;

	reserve_standard_descriptors();
	/* Messages are UTF-8 whatever the user's locale, so that reports are too. */
	setlocale(LC_CTYPE, "C.UTF-8");
	program_invocation_short_name = (char *)tool->name;
	*options = (struct options){ .tool = tool };

	add_options(&table, tool->options);
	add_options(&table, shared);
	err = apply_options(&table, argc, argv);
	if (!err && help)
		print_help(tool, &table);
	else if (!err && version)
		printf("%s (pd-tools) %s\n", tool->name, PD_VERSION);
	free(table.options);
	if (err)
		return err;
	if (help || version)
		exit(conclude(fclose(stdout) ? error_errno("cannot write stdout") : NULL, false));

	if (takes_many_inputs && inputs.count > 1 && optind == argc) {
		/* Each -i took at least one of the arguments, which are no longer needed. */
		optind -= (int)inputs.count;
		memcpy(argv + optind, inputs.list, inputs.count * sizeof(*argv));
	} else if (inputs.count) {
		options->input = inputs.list[inputs.count - 1];
	}
	options->operands = argv + optind;
	options->nr_operands = argc - optind;
	if (options->nr_operands && !tool->operands)
		return error_new(ERROR_USAGE, "unexpected argument '%s'; name the input with -i",
				 argv[optind]);
	return NULL;
}
