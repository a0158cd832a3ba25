/* The command line: the options that all tools share, and a table for each tool's own. */
#pragma once

#include "stream/write/writer.h"

struct cli_option {
	const char *name; /* NULL ends a table */
	char letter;
	const char *value; /* what --help calls it; NULL if it takes none */
	bool value_is_optional;
	const char *help;

	/* Stores the value, which is NULL if none was given, in `target`. */
	must_check struct error *(*set)(void *target, const char *value);
	void *target;
};

must_check struct error *option_set_flag(void *flag, const char *value);
must_check struct error *option_set_string(void *string, const char *value);

/* Finds `value` in `choices`, which is like "auto|file|pipe", and gives its place. */
must_check struct error *option_choose(const char *value, const char *choices, int *choice);

struct tool {
	const char *name;
	const char *summary;
	const char *operands; /* as --help shows them; NULL if it takes none */
	const struct cli_option *options;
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

	/* For a tool to offer among its own options: */
	struct compression compression;
	bool salvage;
	bool prints_text; /* instead of a capture ... */
	const char *tee;  /* ... or beside it, into this file */
};

/* Every tool's first call. --help and --version end the process here. */
must_check struct error *options_parse(struct options *options, const struct tool *tool, int argc,
				       char **argv);
