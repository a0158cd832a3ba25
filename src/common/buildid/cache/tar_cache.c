#include "buildid/cache/tar_cache.h"

#include <errno.h>
#include <unistd.h>

#include "base/diag.h"
#include "base/hash.h"
#include "base/os/io.h"
#include "base/os/lock.h"
#include "base/text.h"
#include "buildid/cache/tar_reader.h"
#include "buildid/elf_file.h"
#include "format/records/mmap.h"

/* Parts that hold less share a file, since there may be more JIT images than descriptors. */
#define SMALL_PART_SIZE MIB

#define MAX_ENTRIES 262144

struct stored_part {
	int rank; /* 0 if there is no such part, 1 if it has a fault, and more the more it tells. */
	int fd;	  /* The part's own file, or -1 if the part is at `offset` in the shared one. */
	u64 offset, size;
};

struct tar_entry {
	struct build_id id;
	struct stored_part parts[NR_CACHE_PARTS];
	UT_hash_handle hh;
};

struct tar_cache {
	char **paths;
	size_t nr_paths, nr_read, nr_damaged;
	struct tar_entry *entries;
	int shared;
	u64 shared_size;
	u64 nr_parts_seen;
	pthread_mutex_t lock;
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

static void part_release(struct stored_part *part)
{
	if (part->rank)
		close_fd(&part->fd);
}

static void entry_free(struct tar_entry *entry)
{
	for (enum cache_part part = 0; part < NR_CACHE_PARTS; part++)
		part_release(&entry->parts[part]);
	free(entry);
}

void tar_cache_free(struct tar_cache *cache)
{
	if (!cache)
		return;
	HASH_RELEASE(cache->entries, entry_free);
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

static int rank_part(int fd, const struct build_id *id, enum cache_part part)
{
	const struct elf_facts facts = elf_examine(fd);

	if (cache_part_fault(fd, id, part))
		return 1;
	return 2 + 8 * facts.has_dwarf + 4 * facts.has_symbols + (int)(FORM_PACKED - facts.form);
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

must_check static struct error *take_member(void *context, struct tar_reader *reader,
					    const char *name, u64 size)
{
	struct tar_cache *cache = context;
	struct stored_part *held, new;
	struct tar_entry *entry;
	auto_close int fd = -1;
	enum cache_part part;
	struct build_id id;
	struct stat status;
	struct error *err;

	if (!parse_name(name, &id, &part))
		return NULL;
	if (HASH_COUNT(cache->entries) == MAX_ENTRIES)
		return error_new(ERROR_INPUT, "it goes past the limit of 262,144 build ids");
	cache->nr_parts_seen++;
	entry = HASH_FINDNEW(cache->entries, id.bytes, id.bytes, sizeof(id.bytes));
	entry->id.size = id.size;
	held = &entry->parts[part];
	/* Most of a fleet's bundles hold the same binaries. */
	if (held->rank > 1 && held->size == size)
		return NULL;
	if ((err = open_spool(&fd)) || (err = tar_reader_extract(reader, fd)))
		return err;
	/* perf caches a compressed module without unpacking it. */
	if (part == PART_ELF && strstr(name, ".ko."))
		fd = elf_unpack(fd);
	new = (struct stored_part){ rank_part(fd, &id, part), -1 };
	if (new.rank <= held->rank || fstat(fd, &status))
		return NULL;
	new.size = status.st_size;
	new.fd = take_fd(&fd);
	part_release(held);
	*held = new;
	return size_without_holes(held->fd) < SMALL_PART_SIZE ? move_to_shared(cache, held) : NULL;
}

static void read_files(struct tar_cache *cache)
{
	for (; cache->nr_read < cache->nr_paths; cache->nr_read++) {
		const char *path = cache->paths[cache->nr_read];
		const u64 nr_before = cache->nr_parts_seen;
		auto_error struct error *err = tar_read(path, take_member, cache);
		const bool has_parts = cache->nr_parts_seen > nr_before;

		cache->nr_damaged += !!err;
		if (err)
			diag_unresolved(path, "%s%s", err->cause,
					has_parts ? "; only the files before that are used" : "");
		else if (!has_parts)
			diag_unresolved(path, "this tar file holds no build-id cache; unpack it, "
					      "and give the directory to --search");
	}
}

int tar_cache_open(struct tar_cache *cache, const struct build_id *id, enum cache_part part)
{
	LOCK_SCOPE(&cache->lock);
	const struct stored_part *stored;
	const struct tar_entry *entry;
	auto_close int fd = -1;

	read_files(cache);
	HASH_FIND(hh, cache->entries, id->bytes, sizeof(id->bytes), entry);
	if (!entry || !entry->parts[part].rank) {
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
