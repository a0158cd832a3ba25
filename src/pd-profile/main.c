/* pd-profile: add captures up, or compare them, as a table, a pprof file or a flame graph. */
#include "cli/status.h"
#include "profiler.h"

#define WEIGHTS "samples|period|off-cpu"
#define DEFAULT_ROWS 20

/* A label must not have the name of another member of a row in the JSON. */
#define ROW_MEMBERS \
	"function|binary|source|line|self|with_inlined|total|base_self|base_with_inlined|base_total|regressed"

/* The options as they were given, before they are checked against each other. */
struct arguments {
	struct request request;
	bool top, json, markdown, folded, pprof, flame, no_inline;
	struct string_pool keys;
};

static bool is_among(const char *word, const char *choices, int *index)
{
	/* The error says only that the word is none of the choices. */
	auto_error struct error *err = option_choose(word, choices, index);

	return !err;
}

static struct label *find_label(struct label *labels, size_t count, const char *key)
{
	for (size_t i = 0; i < count; i++)
		if (labels[i].key == key)
			return &labels[i];
	return NULL;
}

must_check static struct error *set_top(void *target, const char *value)
{
	struct arguments *args = target;
	char *end;

	args->top = true;
	if (!value)
		return NULL;
	args->request.max_rows = strtoul(value, &end, 10);
	if (*value < '0' || *value > '9' || *end || !args->request.max_rows)
		return error_new(ERROR_USAGE, "'%s' is not a number of rows", value);
	return NULL;
}

must_check static struct error *add_by(void *target, const char *value)
{
	struct arguments *args = target;
	struct profile_options *profile = &args->request.profile;
	auto_free char *copy = xstrdup(value);

	for (char *rest = copy; rest;) {
		const char *key = intern(&args->keys, strsep(&rest, ","));

		if (find_label(profile->by, profile->nr_by, key))
			continue;
		if (profile->nr_by == MAX_LABELS)
			return error_new(ERROR_USAGE, "the limit is %d keys", MAX_LABELS);
		profile->by[profile->nr_by++].key = key;
	}
	return NULL;
}

must_check static struct error *add_label(void *target, const char *text)
{
	struct arguments *args = target;
	struct request *request = &args->request;
	const int length = (int)strcspn(text, "=,");
	const char *key = intern_and_free(&args->keys, xasprintf("%.*s", length, text));
	int index;

	if (!length || text[length] != '=' || !text[length + 1])
		return error_new(ERROR_USAGE, "'%s' is not KEY=VALUE", text);
	if (is_among(key, ROW_MEMBERS, &index) ||
	    find_label(request->labels, request->nr_labels, key))
		return error_new(ERROR_USAGE, "the key '%s' is taken", key);
	if (request->nr_labels == MAX_LABELS)
		return error_new(ERROR_USAGE, "the limit is %d labels", MAX_LABELS);
	request->labels[request->nr_labels++] =
		(struct label){ LABEL_FIXED, key, text + length + 1 };
	return NULL;
}

must_check static struct error *add_base(void *target, const char *path)
{
	struct request *request = target;

	ARRAY_APPEND(request->base_paths, request->nr_base_paths, NULL);
	return option_set_string(&request->base_paths[request->nr_base_paths - 1], path);
}

must_check static struct error *set_weight(void *weight, const char *value)
{
	return option_choose(value, WEIGHTS, weight);
}

must_check static struct error *set_growth(void *percent, const char *value)
{
	return option_parse_amount(percent, value, "%", 1e6);
}

/* A --label comes before a key of the same name, so that it can replace a host's name. */
must_check static struct error *resolve_by(struct request *request)
{
	for (size_t i = 0; i < request->profile.nr_by; i++) {
		struct label *by = &request->profile.by[i];
		const struct label *given =
			find_label(request->labels, request->nr_labels, by->key);
		int kind;

		if (given)
			*by = *given;
		else if (is_among(by->key, LABEL_NAMES, &kind))
			by->kind = kind;
		else
			return error_new(ERROR_USAGE,
					 "--by: '%s' is not one of %s, or a --label's key", by->key,
					 LABEL_NAMES);
		request->profile.keeps_events |= by->kind == LABEL_EVENT;
	}
	if (request->profile.keeps_events &&
	    (request->view != VIEW_FOLDED || request->nr_base_paths))
		return error_new(ERROR_USAGE,
				 "--by event needs --folded and no --base, as anything "
				 "else would add unlike events; use --event");
	return NULL;
}

must_check static struct error *settle(struct arguments *args, struct session_filter *sf)
{
	struct request *request = &args->request;
	struct profile_options *profile = &request->profile;

	if (MAX(args->top, args->json + args->markdown) + args->folded + args->pprof + args->flame >
	    1)
		return error_new(
			ERROR_USAGE,
			"choose one of --top (or --json, or --markdown), --folded, --pprof and --flame");
	if (request->fail_above >= 0 && !request->nr_base_paths)
		return error_new(ERROR_USAGE, "--fail-above needs --base");
	if (profile->event && profile->weight == WEIGHT_OFF_CPU)
		return error_new(ERROR_USAGE, "--event and --weight off-cpu do not go together");
	request->view = args->folded   ? VIEW_FOLDED :
			args->pprof    ? VIEW_PPROF :
			args->flame    ? VIEW_FLAME :
			args->json     ? VIEW_JSON :
			args->markdown ? VIEW_MARKDOWN :
					 VIEW_TABLE;
	if (!request->max_rows)
		request->max_rows = args->json ? SIZE_MAX : DEFAULT_ROWS;
	profile->compares = request->nr_base_paths;
	profile->splits_lines = sf->wants_lines && !args->pprof;
	profile->keeps_addresses = args->pprof;
	profile->keeps_clones = args->no_inline && !profile->compares;
	sf->wants_symbols = true;
	sf->wants_inlined = !args->no_inline;
	return resolve_by(request);
}

int main(int argc, char **argv)
{
	struct arguments args = {
		.request = { .profile.weight = WEIGHT_PERIOD,
			     .max_unnamed = 100,
			     .fail_above = -1 },
	};
	struct request *request = &args.request;
	struct session_filter sf = { 0 };
	struct options options;
	const struct cli_option own[] = {
		{ "top", 0, "N", true, "print the heaviest functions (the default; 20 rows)",
		  set_top, &args },
		{ "json", .help = "... as JSON, with all rows unless N is given",
		  .set = option_set_flag, &args.json },
		{ "markdown", .help = "... as Markdown, for a CI job's summary",
		  .set = option_set_flag, &args.markdown },
		{ "folded", .help = "print each distinct stack and its weight",
		  .set = option_set_flag, &args.folded },
		{ "pprof", .help = "write a gzipped profile.proto", .set = option_set_flag,
		  &args.pprof },
		{ "flame", .help = "write a flame graph as SVG", .set = option_set_flag,
		  &args.flame },
		{ "by", 0, "LIST", .help = "split by a label, or by " LABEL_NAMES, .set = add_by,
		  &args, .is_list = true },
		{ "label", 0, "KEY=VALUE", .help = "give every sample this label", .set = add_label,
		  &args, .is_list = true },
		{ "event", 0, "NAME", .help = "use the samples of this event",
		  .set = option_set_string, &request->profile.event },
		{ "weight", 0, "WHAT", .help = "what to add up: " WEIGHTS, .set = set_weight,
		  &request->profile.weight },
		{ "no-inline", .help = "count inlined code under its symbol, as perf report does",
		  .set = option_set_flag, &args.no_inline },
		{ "lines", .help = "count each source line by itself", .set = option_set_flag,
		  &sf.wants_lines },
		{ "max-unnamed", 0, "PERCENT", .help = "exit with 1 if more samples have no name",
		  .set = option_set_percentage, &request->max_unnamed },
		{ "base", 0, "FILE", .help = "compare with this run, or this directory of runs",
		  .set = add_base, request, .is_list = true },
		{ "fail-above", 0, "PERCENT", .help = "exit with 1 if a function has grown by more",
		  .set = set_growth, &request->fail_above },
		SESSION_OPTIONS(&sf),
		{ 0 },
	};
	const struct tool tool = {
		.name = "pd-profile",
		.summary =
			"Add perf.data captures up, or compare them: a table, pprof or a flame graph.",
		.operands = "[FILE|DIR]...",
		.options = own,
	};
	struct error *err = options_parse(&options, &tool, argc, argv);

	options.prints_text = true;
	if (!err && !(err = settle(&args, &sf)))
		err = run_profiler(request, &options, &sf);
	session_filter_release(&sf);
	string_pool_release(&args.keys);
	free(request->base_paths);
	return conclude(err, options.strict);
}
