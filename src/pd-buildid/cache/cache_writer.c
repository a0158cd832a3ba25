#include "cache_writer.h"

#include "base/diag.h"
#include "base/os/io.h"
#include "base/os/lines.h"
#include "base/text.h"
#include "buildid/cache/cache_store.h"
#include "pd-buildid/binary_state.h"
#include "stream/write/sink.h"

struct cache_job {
	enum elf_form form; /* The form to store, unless the cache has a fuller one. */
	struct binary_files files;
	struct binary_state *state;
	struct binary binary; /* A copy, because the main thread goes on changing the original. */
	const char **download_problem; /* NULL forbids downloads, for a binary that was not hit. */
};

static void set_problem(struct binary_state *state, char *problem)
{
	free(state->copy_problem);
	state->copy_problem = problem;
}

/* Returns true if the cache has the part in this form, or in a fuller one. */
static bool has_in_form(const struct cache *cache, const struct build_id *id, enum cache_part part,
			enum elf_form form)
{
	struct elf_facts facts;
	auto_close int cached = cache_open_examined(cache, id, part, &facts);

	return cached >= 0 && facts.form <= form;
}

/* Returns true if a copy of `fd` in this form would add nothing to the cache. */
static bool is_needless(const struct cache *cache, const struct build_id *id, enum cache_part part,
			int fd, enum elf_form form)
{
	if (form == FORM_WHOLE || part != PART_ELF)
		return cache_has_as_good(cache, id, part, fd);
	return has_in_form(cache, id, part, MAX(form, elf_examine(fd).form));
}

/* A whole binary stays whole, also if it must be copied anew because it is perf's hard link. */
static enum elf_form form_to_store(const struct cache *cache, const struct cache_job *job,
				   enum cache_part part)
{
	const bool may_reduce = job->form != FORM_WHOLE && part == PART_ELF;

	if (part == PART_VDSO ||
	    (may_reduce && has_in_form(cache, &job->binary.name.id, part, FORM_WHOLE)))
		return FORM_WHOLE;
	return job->form;
}

static bool copy_part(struct cache_writer *writer, const struct cache_job *job,
		      enum cache_part part, int fd)
{
	const enum elf_form form = form_to_store(writer->cache, job, part);
	const struct binary_name *name = &job->binary.name;
	auto_error struct error *err = NULL;

	if (fd < 0)
		return false;
	if (is_needless(writer->cache, &name->id, part, fd, form))
		return true;
	if (!(err = cache_add_copy(writer->cache, &name->id, part, name->path, fd, form))) {
		writer->nr_copied += part != PART_DEBUG;
		return true;
	}
	set_problem(job->state, xstrdup(err->cause));
	if (err->kind == ERROR_SYSTEM)
		writer->cache_error = error_first(writer->cache_error, error_take(&err));
	return false;
}

/* Copies /proc/kallsyms, which has no size, to a file with mode 0600 to guard its addresses. */
static int snapshot_kallsyms(int fd, bool with_modules)
{
	auto_lines struct lines kallsyms = lines_open(fd);
	auto_close int copy = open_in_memory(NULL, 0, 0600);
	struct sink sink;
	bool is_whole;

	sink_init(&sink, copy, "kallsyms", NULL);
	for (char *line; (line = lines_next(&kallsyms));) {
		if (with_modules || !ends_with(line, "]")) {
			line[kallsyms.length] = '\n';
			sink_copy(&sink, line, kallsyms.length + 1);
		}
	}
	sink_flush(&sink);
	is_whole = sink.written && !sink.error && !ferror(kallsyms.file);
	sink_release(&sink);
	return is_whole ? take_fd(&copy) : -1;
}

static bool store_kallsyms(struct cache_writer *writer, const struct cache_job *job)
{
	struct kallsyms_file file;
	auto_close int fd = -1;

	/* A copy from an earlier boot is good enough, as readers shift it by the ref_reloc_sym. */
	if (cache_has(writer->cache, &job->binary.name.id, PART_KALLSYMS))
		return true;
	file = finder_open_newest_kallsyms(writer->finder, &job->binary);
	pthread_mutex_unlock(&writer->lock);
	fd = file.is_from_proc ? snapshot_kallsyms(file.fd, file.is_recorded_boot) : file.fd;
	pthread_mutex_lock(&writer->lock);
	return copy_part(writer, job, PART_KALLSYMS, fd);
}

static bool store_code(struct cache_writer *writer, struct cache_job *job)
{
	const enum cache_part part = binary_code_part(&job->binary);
	int *fd = &job->files.code;

	if (copy_part(writer, job, part, *fd))
		return true;
	close_fd(fd);
	if (has_in_form(writer->cache, &job->binary.name.id, part, job->form))
		return true;
	*fd = finder_open_code(writer->finder, &job->binary, job->download_problem);
	return copy_part(writer, job, part, *fd);
}

/* Takes over `*fd` as the job's debug file, if the job has none and that file adds to `code`. */
static void use_as_debug_file(struct cache_job *job, int *fd, const struct elf_facts *code)
{
	const struct elf_facts facts = elf_examine(job->files.debug < 0 ? *fd : -1);

	if (elf_tells_more(&facts, code))
		job->files.debug = take_fd(fd);
}

/* `code` describes the cached binary. `*replaced` is what the entry held before, or -1. */
static bool store_debug_file(struct cache_writer *writer, struct cache_job *job,
			     const struct elf_facts *code, int *replaced)
{
	int *fd = &job->files.debug;

	job->state->has_symbols = code->has_symbols;
	if (code->has_dwarf)
		return true;
	/* Of two copies, the one with the better form is kept, and it may be the stripped one. */
	use_as_debug_file(job, replaced, code);
	if (job->form != FORM_WHOLE)
		use_as_debug_file(job, &job->files.code, code);
	if (*fd < 0)
		*fd = finder_open_debug(writer->finder, &job->binary, code, job->download_problem);
	return copy_part(writer, job, PART_DEBUG, *fd);
}

/* A store's packed copy may be all that is left of a binary that a later capture unwinds. */
static void check_can_unwind(const struct cache_job *job, const struct elf_facts *code)
{
	if (job->form == FORM_SPARSE && code->form == FORM_PACKED)
		set_problem(
			job->state,
			xstrdup("only a --symbols-only copy for captures without stack copies was "
				"found, and a perf that uses libunwind cannot unwind through it; "
				"use pd-unwind, or --search with the binary"));
}

static void store_binary(struct cache_writer *writer, struct cache_job *job)
{
	const struct build_id *id = &job->binary.name.id;
	const enum binary_kind kind = job->binary.name.kind;
	const u64 nr_copied = writer->nr_copied;
	struct binary_state *state = job->state;
	struct elf_facts code;
	auto_close int before = cache_open_examined(writer->cache, id, PART_ELF, &code);

	/* Storing the code may move the entry, and then its debug file must move too. */
	if (job->files.debug < 0)
		job->files.debug = cache_open(writer->cache, id, PART_DEBUG);
	/* A vmlinux is large, and is looked for only when there are no kallsyms. */
	if (kind == BINARY_KERNEL && store_kallsyms(writer, job)) {
		state->is_cached = true;
		return;
	}
	if (kind != BINARY_VDSO &&
	    cache_part_is_as_good(before, &code, PART_ELF, job->files.code)) {
		state->is_cached = true;
	} else {
		int after;

		state->is_cached |= store_code(writer, job);
		/* The entry may have changed, so `code` is read again. */
		after = cache_open_examined(writer->cache, id, PART_ELF, &code);
		close_fd(&after);
	}
	if (writer->nr_copied == nr_copied)
		close_fd(&before);
	if (state->is_cached)
		set_problem(state, NULL);
	check_can_unwind(job, &code);
	state->has_debug_file |=
		kind != BINARY_VDSO && store_debug_file(writer, job, &code, &before);
}

static void run_job(void *context, void *item)
{
	struct cache_writer *writer = context;
	auto_free struct cache_job *job = item;

	pthread_mutex_lock(&writer->lock);
	store_binary(writer, job);
	pthread_mutex_unlock(&writer->lock);
	binary_files_close(&job->files);
	job->state->nr_jobs--;
}

struct error *cache_writer_start(struct cache_writer *writer, struct finder *finder, size_t backlog)
{
	struct error *err = debuginfod_start(&finder->debuginfod);

	*writer =
		(struct cache_writer){ finder, &finder->cache, .lock = PTHREAD_MUTEX_INITIALIZER };
	worker_init(&writer->worker, run_job, writer, backlog);
	worker_init(&writer->kernel_worker, run_job, writer, backlog);
	return err;
}

void cache_writer_add(struct cache_writer *writer, struct binary *binary, struct binary_files files,
		      enum elf_form form)
{
	struct cache_job *job = xzalloc(sizeof(*job));

	*job = (struct cache_job){ form, files, binary_state(binary), *binary };
	if (job->state->is_hit)
		job->download_problem = &job->state->download_problem;
	job->state->nr_jobs++;
	worker_push(binary->name.kind == BINARY_KERNEL ? &writer->kernel_worker : &writer->worker,
		    job);
}

struct error *cache_writer_finish(struct cache_writer *writer)
{
	worker_finish(&writer->worker);
	worker_finish(&writer->kernel_worker);
	debuginfod_stop(&writer->finder->debuginfod);
	return error_take(&writer->cache_error);
}

void cache_writer_report(const struct cache_writer *writer, const struct binary *binary)
{
	const struct binary_state *state = binary->priv;
	auto_free char *title = binary_title(binary), *not_found = finder_explain(binary);
	const char *download = state->download_problem;
	auto_free char *problem = xasprintf(
		"%s%s%s%s%s", state->copy_problem ? state->copy_problem : not_found,
		state->has_debug_file ? "; only its debug file is cached" : "",
		download ? " (debuginfod: " : "", download ? download : "", download ? ")" : "");
	/* A host and a guest can share a kernel that only one of them cached, so ask the cache. */
	const bool is_cached = state->is_cached || binary_is_cached(binary, writer->cache);

	if (is_cached)
		diag_verbose("cached %s %s", build_id_hex(&binary->name.id).text, title);
	if (state->copy_problem)
		diag_unresolved(title, "%s", problem);
	else if (!is_cached)
		diag_missing_binary(title, NULL, problem);
	else if (download && !state->has_debug_file &&
		 (download != debuginfod_not_found || !state->has_symbols))
		diag_unresolved(title, "it has no debug file (debuginfod: %s)", download);
}
