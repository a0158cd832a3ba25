#include "buildid/cache/cache_store.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <linux/fs.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/os/clock.h"
#include "base/os/io.h"
#include "base/os/privacy.h"
#include "base/text.h"
#include "buildid/cache/cache_lock.h"
#include "buildid/content_id.h"
#include "buildid/symbols_only.h"

#define COPIES ".copy"
/* A longer path is cut, to leave room for the cache's own path and an id. */
#define MAX_ENTRY_PATH (PATH_MAX / 2)

/* This path leads from a link to the top of the cache. */
#define UP "../../"

must_check static struct error *cannot_create(const char *directory)
{
	const bool is_under_file = errno == ENOTDIR;
	struct error *err = error_errno("cannot create %s", directory);

	if (is_under_file)
		error_append(err, "a cache that is filled must be a directory, not a tar file");
	return err;
}

must_check static struct error *make_parents(const char *path)
{
	auto_free char *parent = xstrdup(path);

	for (char *slash = parent; (slash = strchr(slash + 1, '/')); *slash = '/') {
		*slash = '\0';
		if (mkdir(parent, 0755) && errno != EEXIST)
			return cannot_create(parent);
	}
	return NULL;
}

/* The name includes the time, as runs in different containers can have the same pid. */
static char *temporary_name(const char *path)
{
	return xasprintf("%s.%d.%" PRIx64 CACHE_UNFINISHED, path, getpid(),
			 (u64)clock_now(CLOCK_REALTIME));
}

/* Renames `temporary` to `path` if `err` is NULL, and otherwise removes it. */
must_check static struct error *publish(const char *temporary, const char *path, struct error *err)
{
	if (!err && rename(temporary, path))
		err = error_errno("cannot create %s", path);
	if (err)
		unlink(temporary);
	return err;
}

must_check static struct error *put_link(const char *target, const char *path)
{
	auto_free char *temporary = temporary_name(path);
	struct error *err;

	if ((err = make_parents(path)))
		return err;
	if (symlink(target, temporary))
		return error_errno("cannot create %s", path);
	return publish(temporary, path, NULL);
}

must_check static struct error *put_file(const char *path, int source, cache_filler *fill,
					 void *context)
{
	auto_free char *temporary = temporary_name(path);
	struct error *err;
	int fd;

	if ((err = make_parents(path)))
		return err;
	fd = open(temporary, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, mode_for_copy(source, path));
	if (fd < 0)
		return error_errno("cannot create %s", path);
	err = fill(context, fd);
	if (close(fd) && !err)
		err = error_errno("cannot write %s", path);
	return publish(temporary, path, err);
}

/* `entry` is the entry's directory, relative to the cache so that the cache can be moved. */
must_check static struct error *put_part(const struct cache *cache, const struct build_id *id,
					 const char *entry, enum cache_part part, int source,
					 cache_filler *fill, void *context)
{
	auto_free char *link = cache_link_path(cache, id), *target = xasprintf(UP "%s", entry);
	const char *name = cache_part_names[part];
	struct stat status;
	/* Some tools make .build-id/xx/REST a directory, where perf makes it a link. */
	bool is_directory = !lstat(link, &status) && S_ISDIR(status.st_mode);
	auto_free char *file = is_directory ? xasprintf("%s/%s", link, name) :
					      xasprintf("%s/%s/%s", cache->path, entry, name);
	struct error *err = put_file(file, source, fill, context);

	return err || is_directory ? err : put_link(target, link);
}

static char *image_entry(const struct build_id *id)
{
	return xasprintf(CACHE_IMAGES "/%s", build_id_hex(id).text);
}

/* If the entry is a JIT image, keeps --prune from removing it for the rest of this run. */
must_check static struct error *lock_entry(const struct cache *cache, const char *entry, int *lock)
{
	auto_free char *images = xasprintf("%s/" CACHE_IMAGES, cache->path);
	struct error *err;

	if (!starts_with(entry, CACHE_IMAGES "/"))
		return NULL;
	if ((err = make_parents(images)))
		return err;
	cache_lease_start(cache);
	*lock = cache_lock_images(cache, LOCK_SH);
	return NULL;
}

static bool is_reserved(const char *parent, const char *name)
{
	struct build_id id;
	const bool is_in_entry = build_id_parse_whole(parent, &id);

	for (enum cache_part part = 0; is_in_entry && part < NR_CACHE_PARTS; part++)
		if (!strcmp(name, cache_part_names[part]))
			return true;
	return !strcmp(name, "..") || !strcmp(name, CACHE_LINKS) || !strcmp(name, CACHE_IMAGES) ||
	       !strcmp(name, COPIES);
}

/* The path comes from the stream, and must not lead out of the cache or into our own parts. */
static char *binary_entry(const struct build_id *id, const char *path)
{
	auto_free char *copy = xstrdup(path), *as_image = image_entry(id);
	auto_buffer struct buffer entry = { 0 };
	const char *previous = "";

	if (strstr(path, as_image))
		return xstrdup(as_image);
	for (char *rest = copy, *part;
	     (part = strsep(&rest, "/")) && entry.size < MAX_ENTRY_PATH;) {
		if (!*part || !strcmp(part, "."))
			continue;
		buffer_printf(&entry, "%s%.*s/", is_reserved(previous, part) ? "_" : "",
			      NAME_MAX - 1, part);
		previous = part;
	}
	buffer_put_zeros(&entry, 1);
	return xasprintf("%s%s", (char *)entry.data, build_id_hex(id).text);
}

/* Returns the entry that the id's link leads to, or NULL if that is no directory in the cache. */
static char *linked_entry(const struct cache *cache, const struct build_id *id)
{
	auto_free char *link = cache_link_path(cache, id);
	char target[PATH_MAX] = "";
	struct stat status;

	if (readlink(link, target, sizeof(target) - 1) < 0 || !starts_with(target, UP) ||
	    strstr(target + strlen(UP), "..") || stat(link, &status) || !S_ISDIR(status.st_mode))
		return NULL;
	return xstrdup(target + strlen(UP));
}

/* Prefers an existing entry, as an id may have many paths and its parts must stay together. */
static char *choose_entry(const struct cache *cache, const struct build_id *id,
			  enum cache_part part, const char *path)
{
	auto_free char *linked = linked_entry(cache, id);
	auto_free char *entry = linked ? xstrdup(linked) : binary_entry(id, path);
	auto_free char *file = xasprintf("%s/%s/elf", cache->path, entry);
	struct stat status;

	/* Replacing perf's hard link would change the original's ctime, so use another entry. */
	if (part == PART_ELF && !stat(file, &status) && status.st_nlink > 1)
		return xasprintf(COPIES "/%s", entry);
	return xstrdup(entry);
}

struct copy_source {
	const struct cache *cache;
	int fd;
	off_t size;
	const struct build_id *id;
	enum cache_part part;
	const char *path;
	enum elf_form form;
	int lock;	  /* Held from the end of a binary's copying until it is in place. */
	bool is_needless; /* Another run has stored a fuller copy meanwhile. */
};

/* Returns true if the copy has no build id, and belongs to a binary whose id is a content hash. */
static bool needs_note(const struct copy_source *original, int copy)
{
	auto_close int code = -1;
	struct elf_facts facts;

	if (!is_content_id(original->id) || (facts = elf_examine(copy)).id.size)
		return false;
	if (original->part != PART_DEBUG)
		return elf_matches_id(copy, &facts, original->id);
	code = cache_open(original->cache, original->id, PART_ELF);
	facts = elf_examine(code);
	return elf_matches_debug_link(copy, &facts);
}

/* Keeps holes, as a JIT image may consist mostly of holes. */
static bool copy_whole(const struct copy_source *original, int fd)
{
	return (!ioctl(fd, FICLONE, original->fd) ||
		(copy_range(fd, 0, original->fd, 0, original->size) &&
		 !ftruncate(fd, original->size))) &&
	       (!needs_note(original, fd) || elf_append_build_id(fd, original->id));
}

/* The copy cannot prove a content id, so the original is hashed once the copy has been made. */
static bool copy_symbols(const struct copy_source *original, const struct elf_facts *facts, int fd)
{
	return symbols_only_copy(fd, original->fd, facts, original->form) &&
	       (facts->id.size || !elf_matches_id(original->fd, facts, original->id) ||
		elf_append_build_id(fd, original->id));
}

/* Returns an error if the finished copy `fd` must not take the place of the cache's binary. */
must_check static struct error *lock_to_replace(struct copy_source *original, int fd)
{
	auto_free char *link = cache_link_path(original->cache, original->id);
	auto_close int held = -1;
	struct error *err;

	if ((err = make_parents(link)))
		return err;
	original->lock = cache_lock_binary(original->cache, original->id);
	held = cache_open(original->cache, original->id, PART_ELF);
	original->is_needless = held >= 0 && elf_examine(held).form < elf_examine(fd).form;
	return original->is_needless ? error_new(ERROR_INPUT, "a fuller copy is cached") : NULL;
}

must_check static struct error *fill_with_copy(void *context, int fd)
{
	struct copy_source *original = context;
	const struct elf_facts facts =
		elf_examine(original->form == FORM_WHOLE ? -1 : original->fd);
	const bool is_copied = symbols_only_can_copy(original->fd, &facts) ?
				       copy_symbols(original, &facts, fd) :
				       copy_whole(original, fd);
	struct stat after;

	if (!is_copied || fstat(original->fd, &after))
		return error_errno("cannot copy %s into the cache", original->path);
	if (after.st_size != original->size || cache_part_fault(fd, original->id, original->part))
		return error_new(ERROR_INPUT,
				 "it was overwritten or cut short before it could be cached");
	return original->part == PART_ELF ? lock_to_replace(original, fd) : NULL;
}

struct error *cache_add_copy(const struct cache *cache, const struct build_id *id,
			     enum cache_part part, const char *path, int fd, enum elf_form form)
{
	auto_free char *entry = choose_entry(cache, id, part, path);
	auto_close int lock = -1;
	struct copy_source original;
	struct stat status;
	struct error *err;

	if (fstat(fd, &status))
		return error_errno("cannot read %s", path);
	if ((err = lock_entry(cache, entry, &lock)))
		return err;
	original = (struct copy_source){ cache, fd, status.st_size, id, part, path, form, -1 };
	err = put_part(cache, id, entry, part, fd, fill_with_copy, &original);
	close_fd(&original.lock);
	if (original.is_needless)
		error_clear(&err);
	return err;
}

struct error *cache_add_image_debug(const struct cache *cache, const struct build_id *id,
				    int source, cache_filler *fill, void *context)
{
	auto_free char *entry = image_entry(id);

	return put_part(cache, id, entry, PART_DEBUG, source, fill, context);
}

struct error *cache_add_image(const struct cache *cache, const struct build_id *id,
			      const char *name, int source, cache_filler *fill, void *context,
			      char **path)
{
	auto_free char *entry = image_entry(id);
	auto_free char *named = xasprintf("%s/%s/%s", cache->path, entry, name);
	auto_close int lock = -1;
	struct error *err;

	/*
	 * perf shows a binary's last path component, so add a link with a better name than "elf".
	 */
	if ((err = lock_entry(cache, entry, &lock)) ||
	    (err = put_part(cache, id, entry, PART_ELF, source, fill, context)) ||
	    (err = put_link("elf", named)))
		return err;
	*path = xstrdup(named);
	return NULL;
}
