#include "buildid/search_dirs.h"

#include <errno.h>
#include <unistd.h>

#include "base/hash.h"
#include "base/os/io.h"
#include "base/os/tree.h"
#include "buildid/cache.h"
#include "host/locate.h"

struct best_file {
	char *path;
	int rank;
};

struct shelved {
	u8 id[MAX_BUILD_ID_SIZE];
	struct best_file with_code, of_all;
	char *kallsyms;
	UT_hash_handle hh;
};

struct error *search_dirs_add(void *target, const char *directory)
{
	struct search_dirs *search_dirs = target;

	if (access(directory, R_OK))
		return error_new(ERROR_USAGE, "%s: %s", directory, strerror(errno));
	search_dirs->directories =
		xresize(search_dirs->directories, search_dirs->count + 2, sizeof(char *));
	search_dirs->directories[search_dirs->count++] = (char *)directory;
	search_dirs->directories[search_dirs->count] = NULL;
	return NULL;
}

static void shelved_free(struct shelved *shelved)
{
	free(shelved->with_code.path);
	free(shelved->of_all.path);
	free(shelved->kallsyms);
	free(shelved);
}

void search_dirs_release(struct search_dirs *search_dirs)
{
	HASH_RELEASE(search_dirs->by_id, shelved_free);
	free(search_dirs->directories);
}

static struct shelved *find_id(const struct search_dirs *search_dirs, const struct build_id *id)
{
	struct shelved *shelved;

	HASH_FIND(hh, search_dirs->by_id, id->bytes, sizeof(id->bytes), shelved);
	return shelved;
}

static struct shelved *find_or_add_id(struct search_dirs *search_dirs, const struct build_id *id)
{
	struct shelved *shelved = find_id(search_dirs, id);

	if (!shelved) {
		shelved = xzalloc(sizeof(*shelved));
		memcpy(shelved->id, id->bytes, sizeof(shelved->id));
		HASH_ADD(hh, search_dirs->by_id, id, sizeof(shelved->id), shelved);
	}
	return shelved;
}

static void consider(struct best_file *best, const char *path, const struct elf_facts *facts)
{
	int rank = 1 + facts->has_symbols + 2 * facts->has_dwarf;

	if (rank <= best->rank)
		return;
	free(best->path);
	*best = (struct best_file){ xstrdup(path), rank };
}

static void note_file(struct search_dirs *search_dirs, const char *path)
{
	auto_close int fd = elf_unpack_module(open_in_root(AT_FDCWD, path), path);
	struct elf_facts facts = elf_examine(fd);
	struct shelved *shelved;

	if (!facts.id.size || facts.is_cut_short)
		return;
	shelved = find_or_add_id(search_dirs, &facts.id);
	consider(&shelved->of_all, path, &facts);
	if (facts.has_code)
		consider(&shelved->with_code, path, &facts);
}

/* They hold no id, but in a cache their directory is named for it. */
static bool note_kallsyms(struct search_dirs *search_dirs, const FTSENT *entry)
{
	auto_close int fd = -1;
	struct shelved *shelved;
	struct build_id id;

	if (strcmp(entry->fts_name, cache_part_names[PART_KALLSYMS]) != 0 ||
	    entry->fts_level == FTS_ROOTLEVEL ||
	    !build_id_parse_whole(entry->fts_parent->fts_name, &id))
		return false;
	shelved = find_or_add_id(search_dirs, &id);
	if (!shelved->kallsyms && (fd = open_in_root(AT_FDCWD, entry->fts_path)) >= 0 &&
	    !cache_part_fault(fd, &id, PART_KALLSYMS))
		shelved->kallsyms = xstrdup(entry->fts_path);
	return true;
}

/* A link to a file is followed. One to a directory could lead over the whole machine. */
static void walk(struct search_dirs *search_dirs)
{
	auto_tree FTS *tree = tree_open(search_dirs->directories);

	for (const FTSENT *entry; (entry = fts_read(tree));)
		if ((entry->fts_info == FTS_F || entry->fts_info == FTS_SL) &&
		    !note_kallsyms(search_dirs, entry))
			note_file(search_dirs, entry->fts_path);
	search_dirs->were_walked = true;
}

static const struct shelved *look_up(struct search_dirs *search_dirs, const struct build_id *id)
{
	if (search_dirs->count && !search_dirs->were_walked)
		walk(search_dirs);
	return find_id(search_dirs, id);
}

const char *search_dirs_find(struct search_dirs *search_dirs, const struct build_id *id,
			     bool needs_code)
{
	const struct shelved *shelved = look_up(search_dirs, id);

	if (!shelved)
		return NULL;
	return needs_code ? shelved->with_code.path : shelved->of_all.path;
}

int search_dirs_open_kallsyms(struct search_dirs *search_dirs, const struct build_id *id)
{
	const struct shelved *shelved = id->size ? look_up(search_dirs, id) : NULL;

	return shelved && shelved->kallsyms ? open_in_root(AT_FDCWD, shelved->kallsyms) : -1;
}
