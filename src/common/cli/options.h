/* The command line: the options that all tools share, and a table for each tool's own. */
#pragma once

#include "stream/write/writer.h"

struct cli_option {
	const char *name; /* A NULL name ends the table. */
	char letter;
	const char *value; /* The value's name in --help, or NULL for a flag. */
	bool value_is_optional;
	const char *help;

	/* Stores the value, which is NULL if none was given, in `target`. */
	must_check struct error *(*set)(void *target, const char *value);
	void *target;
	/* Each use adds to `target`. For other options, a second value is a warning. */
	bool is_list;
};

must_check struct error *option_set_flag(void *flag, const char *value);
must_check struct error *option_set_string(void *string, const char *value);
must_check struct error *option_set_percentage(void *percentage, const char *value);
must_check struct error *option_set_zstd_level(void *level, const char *value);

#define COMPRESSION_OPTION(options)                                                              \
	{                                                                                        \
		"compression-level", 'z', "N", true, "compress records, as perf record -z does", \
			option_set_zstd_level, &(options)->compression.zstd_level                \
	}

/* Parses a number from 0 to `limit`, which `unit` may follow. */
must_check struct error *option_parse_amount(double *amount, const char *value, const char *unit,
					     double limit);

/* Sets `choice` to the index of `value` in `choices`, a list such as "auto|file|pipe". */
must_check struct error *option_choose(const char *value, const char *choices, int *choice);

struct tool {
	const char *name;
	const char *summary;
	/*
	 * The operands as --help shows them, or NULL if there are none. If they have "...", they
	 * are the inputs, and the values of a repeated -i become the operands.
	 */
	const char *operands;
	const struct cli_option *options;
	bool refuses_output;	       /* The tool takes no -o, so --help leaves it out. */
	void (*print_more_help)(void); /* If it is set, --help calls it after the options. */
};

enum output_format {
	FORMAT_AUTO,
	FORMAT_FILE,
	FORMAT_PIPE,
};

enum when {
	WHEN_AUTO,
	WHEN_ALWAYS,
	WHEN_NEVER,
};

struct options {
	const struct tool *tool;
	const char *input, *output, *report;
	enum output_format format;
	enum when progress;
	bool strict;
	char **operands;
	int nr_operands;

	/* Only a tool's own options set the remaining fields. */
	struct compression compression;
	bool salvage;
	bool prints_text;   /* The output is text instead of a capture. */
	bool opens_outputs; /* The tool writes captures to outputs of its own. */
	const char *tee;    /* A file for the text while the capture goes to the output. */
};

/* Sets up the process and parses its arguments. Exits after --help or --version. */
must_check struct error *options_parse(struct options *options, const struct tool *tool, int argc,
				       char **argv);
