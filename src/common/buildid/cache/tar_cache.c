#include "buildid/cache/tar_cache.h"

#include <errno.h>
#include <unistd.h>

#include "base/diag.h"
#include "base/hash.h"
#include "base/os/io.h"
#include "base/os/lock.h"
#include "base/text.h"
#include "buildid/cache/tar_entry.h"
#include "buildid/cache/tar_reader.h"
#include "buildid/elf_file.h"
#include "format/records/mmap.h"

/* Parts that hold less share a file, since there may be more JIT images than descriptors. */
#define SMALL_PART_SIZE MIB

#define MAX_ENTRIES 262144

struct tar_cache {
	char **paths;
	size_t nr_paths, nr_read, nr_damaged;
	struct tar_entry *entries;
	int shared;
	u64 shared_size;
	pthread_mutex_t lock;
};

/* A part that is a hard link has its contents under another name, earlier in the file. */
struct linked_part {
	struct build_id id;
	enum cache_part part;
	UT_hash_handle hh;
	char target[];
};

/* What one tar file holds. It joins the cache once the file's checksum has been reached. */
struct tar_contents {
	struct tar_cache *cache;
	struct tar_entry *entries;
	size_t nr_new_ids;
	struct linked_part *links;
	bool has_members, has_parts, is_suspect;
};

bool may_be_tar_file(const char *path)
{
	struct stat status;

	return !stat(path, &status) && (S_ISREG(status.st_mode) || S_ISFIFO(status.st_mode));
}

void tar_cache_add(struct tar_cache **cache, const char *path)
{
	if (!*cache)
		*cache = xmemdup(&(struct tar_cache){ .shared = -1 }, sizeof(**cache));
	ARRAY_APPEND((*cache)->paths, (*cache)->nr_paths, xstrdup(path));
}

void tar_cache_free(struct tar_cache *cache)
{
	if (!cache)
		return;
	HASH_RELEASE(cache->entries, tar_entry_free);
	for (size_t i = 0; i < cache->nr_paths; i++)
		free(cache->paths[i]);
	free(cache->paths);
	close_fd(&cache->shared);
	free(cache);
}

/* Cuts the last component off `path`, and returns it. */
static const char *take_component(char *path, char **end)
{
	char *slash = memrchr(path, '/', *end - path);

	**end = '\0';
	*end = slash ? slash : path;
	return slash ? slash + 1 : path;
}

/* Reads a name that ends in ID/PART or .build-id/xx/REST/PART or, before perf 4.8, in ID. */
static bool parse_name(const char *name, struct build_id *id, enum cache_part *part)
{
	auto_free char *path = xasprintf("/%s", name), *hex = NULL;
	char *end = path + strlen(path);
	const char *last = take_component(path, &end), *prefix;

	for (*part = 0; *part < NR_CACHE_PARTS && strcmp(last, cache_part_names[*part]) != 0;)
		++*part;
	if (*part == NR_CACHE_PARTS) {
		*part = strstr(name, KERNEL_PATH) ? PART_KALLSYMS : PART_ELF;
		return strlen(last) == (size_t)2 * MAX_BUILD_ID_SIZE &&
		       build_id_parse_whole(last, id);
	}
	last = take_component(path, &end);
	prefix = take_component(path, &end);
	hex = xasprintf("%s%s", !strcmp(take_component(path, &end), CACHE_LINKS) ? prefix : "",
			last);
	return build_id_parse_whole(hex, id);
}

/* Reads the name of a link to an entry, which ends in .build-id/xx/REST. */
static bool parse_link_name(const char *name, struct build_id *id)
{
	auto_free char *elf = xasprintf("%s/%s", name, cache_part_names[PART_ELF]);
	enum cache_part part;

	return strstr(name, CACHE_LINKS "/") && parse_name(elf, id, &part);
}

must_check static struct error *note_id(struct tar_contents *contents, const struct build_id *id)
{
	const size_t nr_ids = HASH_COUNT(contents->cache->entries) + contents->nr_new_ids;
	const bool is_new = !tar_entry_find(contents->cache->entries, id) &&
			    !tar_entry_find(contents->entries, id);

	if ((is_new && nr_ids == MAX_ENTRIES) || HASH_COUNT(contents->links) == MAX_ENTRIES)
		return error_new(ERROR_INPUT, "it goes past the limit of 262,144 build ids");
	contents->nr_new_ids += is_new;
	tar_entry_find_or_add(&contents->entries, id);
	return NULL;
}

must_check static struct error *move_to_shared(struct tar_cache *cache, struct stored_part *part)
{
	struct error *err;

	if (cache->shared < 0 && (err = open_spool(&cache->shared)))
		return err;
	if (!copy_range(cache->shared, cache->shared_size, part->fd, 0, part->size))
		return error_errno("cannot unpack it (set TMPDIR)");
	part->offset = cache->shared_size;
	cache->shared_size += part->size;
	close_fd(&part->fd);
	return NULL;
}

/* The id must have been noted. */
must_check static struct error *take_part(struct tar_contents *contents, struct tar_reader *reader,
					  const struct tar_member *member,
					  const struct build_id *id, enum cache_part part)
{
	const struct tar_entry *earlier = tar_entry_find(contents->cache->entries, id);
	struct tar_entry *entry = tar_entry_find_or_add(&contents->entries, id);
	struct stored_part new;
	auto_close int fd = -1;
	struct stat status;
	struct error *err;

	contents->has_parts = true;
	/* Most of a fleet's bundles hold the same binaries. */
	if (tar_entry_has_size(earlier, part, member->size) ||
	    tar_entry_has_size(entry, part, member->size))
		return NULL;
	if ((err = open_spool(&fd)) || (member->size && (err = tar_reader_extract(reader, fd))))
		return err;
	/* perf caches a compressed module without unpacking it. */
	if (part == PART_ELF && strstr(member->name, ".ko."))
		fd = elf_unpack(fd);
	new = stored_part_rank(fd, id, part);
	if (!tar_entry_gains(earlier, part, &new) || !tar_entry_gains(entry, part, &new) ||
	    fstat(fd, &status))
		return NULL;
	new.size = status.st_size;
	new.fd = take_fd(&fd);
	if (size_without_holes(new.fd) < SMALL_PART_SIZE)
		err = move_to_shared(contents->cache, &new);
	tar_entry_add(entry, part, new);
	return err;
}

static void note_hard_link(struct tar_contents *contents, const char *target,
			   const struct build_id *id, enum cache_part part)
{
	enum cache_part target_part;
	struct linked_part *link;
	struct build_id target_id;

	if (parse_name(target, &target_id, &target_part) && build_id_equal(&target_id, id) &&
	    target_part == part)
		return;
	link = HASH_FINDNEW(contents->links, target, target, strnlen(target, PATH_MAX));
	/* A binary that is also its own debug file is taken as the binary. */
	if (!link->id.size || part == PART_ELF) {
		link->id = *id;
		link->part = part;
	}
}

must_check static struct error *take_member(void *context, struct tar_reader *reader,
					    const struct tar_member *member)
{
	struct tar_contents *contents = context;
	enum cache_part part;
	struct build_id id;
	struct error *err;

	contents->has_members = true;
	/* A link's id is noted so that --verify-cache can tell if its parts are absent. */
	if (!parse_name(member->name, &id, &part))
		return member->is_symlink && parse_link_name(member->name, &id) ?
			       note_id(contents, &id) :
			       NULL;
	if ((err = note_id(contents, &id)) || member->is_symlink)
		return err;
	if (member->size || !member->hard_link_target)
		return take_part(contents, reader, member, &id, part);
	note_hard_link(contents, member->hard_link_target, &id, part);
	return NULL;
}

must_check static struct error *take_link_target(void *context, struct tar_reader *reader,
						 const struct tar_member *member)
{
	struct tar_contents *contents = context;
	const struct linked_part *link;

	HASH_FIND_STR(contents->links, member->name, link);
	return link && member->size ? take_part(contents, reader, member, &link->id, link->part) :
				      NULL;
}

must_check static struct error *read_link_targets(struct tar_contents *contents, const char *path)
{
	struct stat status;

	if (stat(path, &status) || !S_ISREG(status.st_mode))
		return error_new(ERROR_INPUT, "it has hard links, which cannot be followed in a "
					      "pipe; save it as a file");
	return tar_read(path, take_link_target, contents, &contents->is_suspect);
}

static void move_to_cache(struct tar_contents *contents)
{
	for (struct tar_entry *new = contents->entries; new; new = new->hh.next) {
		struct tar_entry *entry =
			tar_entry_find_or_add(&contents->cache->entries, &new->id);

		for (enum cache_part part = 0; part < NR_CACHE_PARTS; part++) {
			tar_entry_add(entry, part, new->parts[part]);
			new->parts[part].rank = RANK_ABSENT;
		}
	}
}

/* Returns false, after a warning, unless the file is a whole bundle. An empty bundle is one. */
static bool read_file(struct tar_cache *cache, const char *path)
{
	struct tar_contents contents = { cache };
	auto_error struct error *err = tar_read(path, take_member, &contents, &contents.is_suspect);
	const char *outcome = "";

	if (err && contents.has_parts)
		outcome = contents.is_suspect ? "; none of its files is used" :
						"; only the files before that are used";
	if (contents.links && !contents.is_suspect)
		err = error_first(err, read_link_targets(&contents, path));
	if (!contents.is_suspect)
		move_to_cache(&contents);
	HASH_RELEASE(contents.entries, tar_entry_free);
	HASH_RELEASE(contents.links, free);
	if (!err && contents.has_members && !contents.has_parts)
		err = error_new(ERROR_INPUT, "this tar file holds no build-id cache; unpack it, "
					     "and give the directory to --search");
	if (err)
		diag_unresolved(path, "%s%s", err->cause, outcome);
	return !err;
}

static void read_files(struct tar_cache *cache)
{
	for (; cache->nr_read < cache->nr_paths; cache->nr_read++)
		cache->nr_damaged += !read_file(cache, cache->paths[cache->nr_read]);
}

int tar_cache_open(struct tar_cache *cache, const struct build_id *id, enum cache_part part)
{
	LOCK_SCOPE(&cache->lock);
	const struct stored_part *stored;
	const struct tar_entry *entry;
	auto_close int fd = -1;

	read_files(cache);
	entry = tar_entry_find(cache->entries, id);
	if (!entry || entry->parts[part].rank == RANK_ABSENT) {
		errno = ENOENT;
		return -1;
	}
	stored = &entry->parts[part];
	if (stored->fd >= 0)
		return reopen(stored->fd);
	fd = open_in_memory(NULL, 0, 0600);
	return fd >= 0 && copy_range(fd, 0, cache->shared, stored->offset, stored->size) &&
			       !ftruncate(fd, (off_t)stored->size) && !lseek(fd, 0, SEEK_SET) ?
		       take_fd(&fd) :
		       -1;
}

struct build_id *tar_cache_list(struct tar_cache *cache, size_t *count, bool *is_whole)
{
	LOCK_SCOPE(&cache->lock);
	struct build_id *ids = NULL;

	read_files(cache);
	*count = 0;
	*is_whole = !cache->nr_damaged;
	for (const struct tar_entry *entry = cache->entries; entry; entry = entry->hh.next)
		ARRAY_APPEND(ids, *count, entry->id);
	return ids;
}
