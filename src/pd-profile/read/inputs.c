#include "inputs.h"

#include <errno.h>
#include <unistd.h>

#include "base/diag.h"
#include "base/os/tree.h"
#include "base/text.h"
#include "buildid/cache/cache.h"

void capture_files_release(struct capture_files *files)
{
	for (size_t i = 0; i < files->count; i++) {
		free(files->list[i].path);
		free(files->list[i].events);
		error_clear(&files->list[i].error);
	}
	free(files->list);
	string_pool_release(&files->bundles);
}

static bool has_entry(const char *directory, const char *name, mode_t type)
{
	auto_free char *path = xasprintf("%s/%s", directory, name);
	struct stat status;

	return !stat(path, &status) && (status.st_mode & S_IFMT) == type;
}

/* perf record --threads makes a directory that is one capture. */
static bool is_capture_directory(const char *path)
{
	auto_free char *data = xasprintf("%s/data", path);

	return has_entry(path, "data", S_IFREG) && file_starts_as_capture(data);
}

static void add_file(struct capture_files *files, const char *path, const struct stat *status,
		     enum side side)
{
	ARRAY_APPEND(files->list, files->count,
		     ((struct capture_file){ xstrdup(path), side, *status }));
}

static void add_found(struct capture_files *files, const FTSENT *entry, enum side side)
{
	struct stat status;

	if (stat(entry->fts_path, &status))
		diag_unresolved(entry->fts_path, "%s", strerror(errno));
	else if (S_ISDIR(status.st_mode))
		diag_unresolved(entry->fts_path, "a link to a directory is followed only if it is "
						 "named on the command line");
	/* A *.data file is read even if its start is damaged, so that an error names it. */
	else if (S_ISREG(status.st_mode) &&
		 (ends_with(entry->fts_name, ".data") || file_starts_as_capture(entry->fts_path)))
		add_file(files, entry->fts_path, &status, side);
	else
		diag_verbose("%s is not a capture", entry->fts_path);
}

/* Hidden files and build-id caches hold no captures. */
static bool is_passed_over(const FTSENT *entry)
{
	return entry->fts_name[0] == '.' || !strcmp(entry->fts_name, "bundle") ||
	       (entry->fts_info == FTS_D && has_entry(entry->fts_path, CACHE_LINKS, S_IFDIR) &&
		!is_capture_directory(entry->fts_path));
}

static void walk(struct capture_files *files, const char *top, enum side side)
{
	auto_tree FTS *tree = tree_open((char *const[]){ (char *)top, NULL });

	for (FTSENT *entry; (entry = fts_read(tree));) {
		const char *path = entry->fts_path;

		if (entry->fts_info == FTS_DP || (entry->fts_info == FTS_D && !entry->fts_level))
			continue;
		if (entry->fts_info == FTS_DNR || entry->fts_info == FTS_ERR) {
			diag_unresolved(path, "%s", strerror(entry->fts_errno));
		} else if (is_passed_over(entry)) {
			fts_set(tree, entry, FTS_SKIP);
		} else if (entry->fts_info != FTS_D) {
			add_found(files, entry, side);
		} else if (is_capture_directory(path)) {
			add_file(files, path, entry->fts_statp, side);
			fts_set(tree, entry, FTS_SKIP);
		}
	}
}

/* Adds whichever tar files have this name before their suffix. */
static void add_tar_files(const char *stem, struct search_dirs *search_dirs)
{
	static const char *const suffixes[] = { "tar",	  "tar.gz",  "tgz",    "tar.bz2",
						"tar.xz", "tar.zst", "tar.lz4" };

	for (size_t i = 0; i < ARRAY_SIZE(suffixes); i++) {
		auto_free char *path = xasprintf("%s.%s", stem, suffixes[i]);

		if (!access(path, R_OK))
			search_dirs_add_tar(search_dirs, path);
	}
}

/* perf archive names its tar file after the capture. */
must_check static struct error *add_bundle(struct capture_files *files, const char *capture,
					   struct search_dirs *search_dirs)
{
	auto_free char *stem =
		xasprintf("%.*sbundle", (int)(last_component(capture) - capture), capture);
	auto_free char *path = xasprintf("%s/", stem);

	add_tar_files(capture, search_dirs);
	if (!intern_is_new(&files->bundles, path))
		return NULL;
	add_tar_files(stem, search_dirs);
	return access(path, R_OK) ? NULL :
				    search_dirs_add(search_dirs, intern(&files->bundles, path));
}

struct error *capture_files_add(struct capture_files *files, const char *path, enum side side,
				struct search_dirs *search_dirs)
{
	const bool is_stdin = !strcmp(path, "-");
	const size_t first = files->count;
	struct error *err = NULL;
	struct stat status;

	for (size_t i = 0; is_stdin && i < first; i++)
		if (!strcmp(files->list[i].path, path))
			return error_new(ERROR_USAGE, "stdin can be read only once");
	if (is_stdin ? fstat(STDIN_FILENO, &status) : stat(path, &status))
		return error_errno("cannot open %s", is_stdin ? "stdin" : path);
	if (!is_stdin && S_ISDIR(status.st_mode) && !is_capture_directory(path))
		walk(files, path, side);
	else
		add_file(files, path, &status, side);
	if (files->count == first)
		return error_input_at(path, NO_OFFSET, "there is no capture in this directory");
	for (size_t i = first; !err && !is_stdin && i < files->count; i++)
		err = add_bundle(files, files->list[i].path, search_dirs);
	return err;
}
