#include "buildid/search_dirs.h"

#include <errno.h>
#include <unistd.h>

#include "base/hash.h"
#include "base/os/io.h"
#include "base/os/tree.h"
#include "base/text.h"
#include "buildid/cache/tar_cache.h"
#include "buildid/content_id.h"
#include "host/locate.h"

struct best_file {
	char *path;
	int rank;
};

struct id_paths {
	u8 id[MAX_BUILD_ID_SIZE];
	struct best_file with_code, of_all;
	char *kallsyms;
	UT_hash_handle hh;
};

void search_dirs_add_tar(struct search_dirs *dirs, const char *path)
{
	cache_add_tar(&dirs->bundles, path);
}

static bool is_binary(const char *path)
{
	auto_close int fd = elf_unpack_module(open_in_root(AT_FDCWD, path), path);

	return elf_examine(fd).is_elf;
}

struct error *search_dirs_add(void *target, const char *directory)
{
	struct search_dirs *dirs = target;

	if (access(directory, R_OK))
		return error_new(ERROR_USAGE, "%s: %s", directory, strerror(errno));
	if (may_be_tar_file(directory) && !is_binary(directory)) {
		search_dirs_add_tar(dirs, directory);
		return NULL;
	}
	dirs->directories = xresize(dirs->directories, dirs->count + 2, sizeof(char *));
	dirs->directories[dirs->count++] = (char *)directory;
	dirs->directories[dirs->count] = NULL;
	return NULL;
}

static void id_paths_free(struct id_paths *paths)
{
	free(paths->with_code.path);
	free(paths->of_all.path);
	free(paths->kallsyms);
	free(paths);
}

void search_dirs_release(struct search_dirs *dirs)
{
	HASH_RELEASE(dirs->by_id, id_paths_free);
	for (size_t i = 0; i < dirs->nr_without_id; i++)
		free(dirs->without_id[i]);
	free(dirs->without_id);
	free(dirs->directories);
	cache_release(&dirs->bundles);
}

static struct id_paths *find_or_add_id(struct search_dirs *dirs, const struct build_id *id)
{
	return HASH_FINDNEW(dirs->by_id, id, id->bytes, sizeof(id->bytes));
}

static void consider(struct best_file *best, const char *path, const struct elf_facts *facts,
		     int bonus)
{
	int rank = 1 + facts->has_symbols + 2 * facts->has_dwarf + bonus;

	if (rank <= best->rank)
		return;
	free(best->path);
	*best = (struct best_file){ xstrdup(path), rank };
}

static void note_file(struct search_dirs *dirs, const char *path, bool makes_id)
{
	auto_close int fd = elf_unpack_module(open_in_root(AT_FDCWD, path), path);
	struct elf_facts facts = elf_examine(fd);
	struct id_paths *paths;

	if (makes_id)
		facts.id = content_id_make(fd, &facts);
	else if (facts.is_linked && !facts.id.size)
		ARRAY_APPEND(dirs->without_id, dirs->nr_without_id, xstrdup(path));
	if (!facts.id.size || facts.is_cut_short)
		return;
	paths = find_or_add_id(dirs, &facts.id);
	consider(&paths->of_all, path, &facts, 0);
	if (facts.has_code)
		consider(&paths->with_code, path, &facts, 4 * (int)(FORM_PACKED - facts.form));
}

/* kallsyms hold no build id, but in a cache their directory is named after the id. */
static bool note_kallsyms(struct search_dirs *dirs, const FTSENT *entry)
{
	auto_close int fd = -1;
	struct id_paths *paths;
	struct build_id id;

	if (strcmp(entry->fts_name, cache_part_names[PART_KALLSYMS]) != 0 ||
	    entry->fts_level == FTS_ROOTLEVEL ||
	    !build_id_parse_whole(entry->fts_parent->fts_name, &id))
		return false;
	paths = find_or_add_id(dirs, &id);
	if (!paths->kallsyms && (fd = open_in_root(AT_FDCWD, entry->fts_path)) >= 0 &&
	    !cache_part_fault(fd, &id, PART_KALLSYMS))
		paths->kallsyms = xstrdup(entry->fts_path);
	return true;
}

/* Follows links to files but not to directories, which could lead over the whole machine. */
static void walk(struct search_dirs *dirs)
{
	auto_tree FTS *tree = tree_open(dirs->directories);

	for (const FTSENT *entry; (entry = fts_read(tree));)
		if ((entry->fts_info == FTS_F || entry->fts_info == FTS_SL) &&
		    !note_kallsyms(dirs, entry))
			note_file(dirs, entry->fts_path, false);
	dirs->were_walked = true;
}

static const struct id_paths *look_up(struct search_dirs *dirs, const struct build_id *id)
{
	LOCK_SCOPE(&dirs->lock);
	const struct id_paths *paths;

	if (dirs->count && !dirs->were_walked)
		walk(dirs);
	/* Hashing reads whole files, so it waits until a content id is asked for. */
	for (size_t i = 0; !dirs->were_hashed && is_content_id(id) && i < dirs->nr_without_id; i++)
		note_file(dirs, dirs->without_id[i], true);
	dirs->were_hashed |= is_content_id(id);
	HASH_FIND(hh, dirs->by_id, id->bytes, sizeof(id->bytes), paths);
	return paths;
}

const char *search_dirs_find(struct search_dirs *dirs, const struct build_id *id, bool needs_code)
{
	const struct id_paths *paths = look_up(dirs, id);

	if (!paths)
		return NULL;
	return needs_code ? paths->with_code.path : paths->of_all.path;
}

int search_dirs_open_debug_link(struct search_dirs *dirs, const struct elf_facts *code)
{
	LOCK_SCOPE(&dirs->lock);

	if (dirs->count && !dirs->were_walked)
		walk(dirs);
	for (size_t i = 0; i < dirs->nr_without_id; i++) {
		const char *path = dirs->without_id[i];
		auto_close int fd = strcmp(last_component(path), code->debug_link) != 0 ?
					    -1 :
					    open_in_root(AT_FDCWD, path);

		if (fd >= 0 && elf_matches_debug_link(fd, code))
			return take_fd(&fd);
	}
	return -1;
}

int search_dirs_open_kallsyms(struct search_dirs *dirs, const struct build_id *id)
{
	const struct id_paths *paths = id->size ? look_up(dirs, id) : NULL;

	return paths && paths->kallsyms ? open_in_root(AT_FDCWD, paths->kallsyms) :
					  cache_open(&dirs->bundles, id, PART_KALLSYMS);
}
