#include "cache_writer.h"

#include "base/diag.h"
#include "base/os/io.h"
#include "base/os/lines.h"
#include "base/text.h"
#include "buildid/cache_store.h"

/* A binary's state. */
struct outcome {
	bool is_cached;
	bool has_debug_file, has_symbols;
	char *problem;		      /* with the copy; NULL if nothing was found to copy */
	const char *download_problem; /* with debuginfod's answer */
};

struct errand {
	struct binary_files files;
	struct outcome *outcome;
	struct binary binary; /* a copy, as the stream goes on changing the original */
};

static void set_problem(struct outcome *outcome, char *problem)
{
	free(outcome->problem);
	outcome->problem = problem;
}

static bool copy_part(struct keeper *keeper, const struct errand *errand, enum cache_part part,
		      int fd)
{
	const struct binary_name *name = &errand->binary.name;
	auto_error struct error *err = NULL;

	if (fd < 0)
		return false;
	if (cache_has_as_good(&keeper->finder->cache, &name->id, part, fd))
		return true;
	if (!(err = cache_add_copy(&keeper->finder->cache, &name->id, part, name->path, fd))) {
		keeper->nr_copied += part != PART_DEBUG;
		return true;
	}
	set_problem(errand->outcome, xstrdup(err->cause));
	if (err->kind == ERROR_SYSTEM)
		keeper->cache_error = error_first(keeper->cache_error, error_take(&err));
	return false;
}

/* /proc/kallsyms has no size to copy by, and its addresses are for root alone. */
static int snapshot_kallsyms(int fd, bool with_modules)
{
	auto_lines struct lines kallsyms = lines_open(fd);
	auto_buffer struct buffer text = { 0 };

	for (const char *line; (line = lines_next(&kallsyms));) {
		if (with_modules || !ends_with(line, "]")) {
			buffer_put(&text, line, strlen(line));
			buffer_put(&text, "\n", 1);
		}
	}
	return text.size ? open_in_memory(text.data, text.size, 0600) : -1;
}

static bool keep_kallsyms(struct keeper *keeper, const struct errand *errand)
{
	struct kallsyms_file file;
	auto_close int fd = -1;

	/* A copy from an earlier boot is good enough, as readers shift it by the ref_reloc_sym. */
	if (cache_has(&keeper->finder->cache, &errand->binary.name.id, PART_KALLSYMS))
		return true;
	file = finder_open_newest_kallsyms(keeper->finder, &errand->binary);
	fd = file.is_from_proc ? snapshot_kallsyms(file.fd, file.is_recorded_boot) : file.fd;
	return copy_part(keeper, errand, PART_KALLSYMS, fd);
}

/* Returns NULL for a binary that was not hit, which tells the finder not to download it. */
static const char **download_problem(const struct errand *errand)
{
	return errand->binary.hit ? &errand->outcome->download_problem : NULL;
}

static bool keep_code(struct keeper *keeper, struct errand *errand)
{
	const enum cache_part part = binary_code_part(&errand->binary);
	int *fd = &errand->files.code;

	if (copy_part(keeper, errand, part, *fd))
		return true;
	close_fd(fd);
	if ((*fd = cache_open(&keeper->finder->cache, &errand->binary.name.id, part)) >= 0)
		return true;
	*fd = finder_open_code(keeper->finder, &errand->binary, download_problem(errand));
	return copy_part(keeper, errand, part, *fd);
}

static bool keep_debug_file(struct keeper *keeper, struct errand *errand)
{
	const struct build_id *id = &errand->binary.name.id;
	auto_close int code = cache_open(&keeper->finder->cache, id, PART_ELF);
	const struct elf_facts facts = elf_examine(code);
	int *fd = &errand->files.debug;

	errand->outcome->has_symbols = facts.has_symbols;
	if (facts.has_dwarf)
		return true;
	if (*fd < 0)
		*fd = finder_open_debug(keeper->finder, &errand->binary, &facts,
					download_problem(errand));
	return copy_part(keeper, errand, PART_DEBUG, *fd);
}

static void run_errand(void *context, void *item)
{
	struct keeper *keeper = context;
	auto_free struct errand *errand = item;
	struct outcome *outcome = errand->outcome;
	const enum binary_kind kind = errand->binary.name.kind;

	/* If its entry has to move, this goes along. */
	if (errand->files.debug < 0)
		errand->files.debug =
			cache_open(&keeper->finder->cache, &errand->binary.name.id, PART_DEBUG);
	/* A vmlinux is large, and is looked for only when there are no kallsyms. */
	if (kind == BINARY_KERNEL && keep_kallsyms(keeper, errand)) {
		outcome->is_cached = true;
	} else {
		outcome->is_cached |= keep_code(keeper, errand);
		if (outcome->is_cached)
			set_problem(outcome, NULL);
		outcome->has_debug_file |= kind != BINARY_VDSO && keep_debug_file(keeper, errand);
	}
	binary_files_close(&errand->files);
}

struct error *keeper_start(struct keeper *keeper, size_t backlog)
{
	struct error *err = debuginfod_start(&keeper->finder->debuginfod);

	worker_init(&keeper->worker, run_errand, keeper, backlog);
	return err;
}

void keeper_keep(struct keeper *keeper, struct binary *binary, struct binary_files files)
{
	struct errand *errand = xzalloc(sizeof(*errand));

	if (!binary->priv)
		binary->priv = xzalloc(sizeof(struct outcome));
	errand->binary = *binary;
	errand->files = files;
	errand->outcome = binary->priv;
	worker_push(&keeper->worker, errand);
}

struct error *keeper_finish(struct keeper *keeper)
{
	worker_finish(&keeper->worker);
	debuginfod_stop(&keeper->finder->debuginfod);
	return error_take(&keeper->cache_error);
}

static void tell(const struct keeper *keeper, const struct binary *binary,
		 const struct outcome *outcome)
{
	auto_free char *title = binary_title(binary), *not_found = finder_explain(binary);
	const char *debuginfod = outcome->download_problem;
	/* A host and its guests may run one kernel, which only one had the means to cache. */
	const bool is_cached =
		outcome->is_cached || binary_is_cached(binary, &keeper->finder->cache);

	if (is_cached)
		diag_verbose("cached %s %s", build_id_hex(&binary->name.id).text, title);
	if (!is_cached || outcome->problem)
		diag_unresolved(title, "%s%s%s%s%s",
				outcome->problem ? outcome->problem : not_found,
				outcome->has_debug_file ? "; only its debug file is cached" : "",
				debuginfod ? " (debuginfod: " : "", debuginfod ? debuginfod : "",
				debuginfod ? ")" : "");
	else if (debuginfod && !outcome->has_debug_file &&
		 (debuginfod != debuginfod_not_found || !outcome->has_symbols))
		diag_unresolved(title, "it has no debug file (debuginfod: %s)", debuginfod);
}

void keeper_account_for(const struct keeper *keeper, struct binary *binary)
{
	auto_free struct outcome *outcome = binary->priv;

	if (!outcome)
		return;
	if (binary->hit)
		tell(keeper, binary, outcome);
	free(outcome->problem);
}
