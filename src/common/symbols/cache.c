#include "symbols/cache.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/fs.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <sys/sendfile.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "base/io.h"
#include "symbols/elf_id.h"

#define LINKS ".build-id"
#define IMAGES ".jit"
#define COPIES ".copy"

struct error *cache_init(struct cache *cache, const char *directory)
{
	const char *home = getenv("HOME");
	auto_free char *path =
		directory ? xstrdup(directory) : xasprintf("%s/.debug", home ? home : ".");
	auto_free char *here = path[0] == '/' ? NULL : getcwd(NULL, 0);

	if (path[0] != '/' && !here)
		return error_errno("cannot tell where %s is", path);
	cache->path = here ? xasprintf("%s/%s", here, path) : xstrdup(path);
	return NULL;
}

void cache_release(struct cache *cache)
{
	free(cache->path);
	cache->path = NULL;
}

static char *link_path(const struct cache *cache, const struct build_id *id)
{
	struct build_id_hex hex = build_id_hex(id);

	return xasprintf("%s/" LINKS "/%.2s/%s", cache->path, hex.text, hex.text + 2);
}

static bool find_entry(const struct cache *cache, const struct build_id *id, struct stat *status)
{
	auto_free char *link = link_path(cache, id), *path = xasprintf("%s/elf", link);
	auto_close int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);

	return fd >= 0 && !fstat(fd, status) && elf_has_build_id(fd, id);
}

bool cache_has(const struct cache *cache, const struct build_id *id)
{
	struct stat entry;

	return find_entry(cache, id, &entry);
}

bool cache_has_as_good(const struct cache *cache, const struct build_id *id, int fd)
{
	struct stat entry, file;

	if (!find_entry(cache, id, &entry) || fstat(fd, &file))
		return false;
	return entry.st_size > file.st_size ||
	       (entry.st_size == file.st_size && entry.st_nlink == 1);
}

static struct error *make_parents(const char *path)
{
	auto_free char *parent = xstrdup(path);

	for (char *slash = parent; (slash = strchr(slash + 1, '/')); *slash = '/') {
		*slash = '\0';
		if (mkdir(parent, 0755) && errno != EEXIST)
			return error_errno("cannot create %s", parent);
	}
	return NULL;
}

/* Runs in different containers can share a cache, and a pid. */
static char *temporary_name(const char *path)
{
	return xasprintf("%s.%d.%" PRIx64 ".tmp", path, getpid(), (u64)clock_now(CLOCK_REALTIME));
}

/* Gives `temporary` its name if `err` is NULL, and otherwise removes it. */
static struct error *publish(const char *temporary, const char *path, struct error *err)
{
	if (!err && rename(temporary, path))
		err = error_errno("cannot create %s", path);
	if (err)
		unlink(temporary);
	return err;
}

static struct error *put_link(const char *target, const char *path)
{
	auto_free char *temporary = temporary_name(path);
	struct error *err;

	if ((err = make_parents(path)))
		return err;
	if (symlink(target, temporary))
		return error_errno("cannot create %s", path);
	return publish(temporary, path, NULL);
}

static struct error *put_file(const char *path, mode_t source_mode, cache_filler *fill,
			      void *context)
{
	/* Our group need not be the source's, so it is everyone or only us. */
	mode_t mode = source_mode & S_IROTH ? 0644 : 0600;
	auto_free char *temporary = temporary_name(path);
	struct error *err;
	int fd;

	if ((err = make_parents(path)))
		return err;
	fd = open(temporary, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, mode);
	if (fd < 0)
		return error_errno("cannot create %s", path);
	err = fill(context, fd);
	if (close(fd) && !err)
		err = error_errno("cannot write %s", path);
	return publish(temporary, path, err);
}

/* `entry` is the entry's directory, relative to the cache so that this can be moved. */
static struct error *put_entry(const struct cache *cache, const struct build_id *id,
			       const char *entry, mode_t source_mode, cache_filler *fill,
			       void *context)
{
	auto_free char *link = link_path(cache, id), *target = xasprintf("../../%s", entry);
	struct stat status;
	/* Other tools put a directory where perf puts a link. */
	bool is_directory = !lstat(link, &status) && S_ISDIR(status.st_mode);
	auto_free char *file = is_directory ? xasprintf("%s/elf", link) :
					      xasprintf("%s/%s/elf", cache->path, entry);
	struct error *err = put_file(file, source_mode, fill, context);

	return err || is_directory ? err : put_link(target, link);
}

static char *image_entry(const struct build_id *id)
{
	return xasprintf(IMAGES "/%s", build_id_hex(id).text);
}

/* The path comes from the stream, and must not lead out of the cache or into our own parts. */
static char *binary_entry(const struct build_id *id, const char *path)
{
	auto_free char *copy = xstrdup(path), *as_image = image_entry(id);
	auto_buffer struct buffer entry = { 0 };

	if (strstr(path, as_image))
		return xstrdup(as_image);
	for (char *rest = copy, *part; (part = strsep(&rest, "/"));) {
		if (!*part || !strcmp(part, "."))
			continue;
		if (!strcmp(part, "..") || !strcmp(part, LINKS) || !strcmp(part, IMAGES) ||
		    !strcmp(part, COPIES))
			buffer_put(&entry, "_", 1);
		buffer_put(&entry, part, strlen(part));
		buffer_put(&entry, "/", 1);
	}
	buffer_put_zeros(&entry, 1);
	return xasprintf("%s%s", (char *)entry.data, build_id_hex(id).text);
}

struct original {
	int fd;
	off_t size;
	const struct build_id *id;
	const char *path;
};

/* Holes stay holes: a JIT image may be mostly that. */
static bool copy_data(int to, int from, off_t size)
{
	off_t at = 0;

	while ((at = lseek(from, at, SEEK_DATA)) >= 0 && at < size) {
		off_t hole = lseek(from, at, SEEK_HOLE);
		ssize_t count = lseek(to, at, SEEK_SET) < 0 ?
					-1 :
					sendfile(to, from, &at, MIN(hole, size) - at);

		if (count < 0 && errno != EINTR)
			return false;
		if (count == 0)
			break;
	}
	return (at >= 0 || errno == ENXIO) && !ftruncate(to, size);
}

static struct error *fill_with_copy(void *context, int fd)
{
	const struct original *original = context;
	struct stat after;

	if ((ioctl(fd, FICLONE, original->fd) && !copy_data(fd, original->fd, original->size)) ||
	    fstat(original->fd, &after))
		return error_errno("cannot copy %s into the cache", original->path);
	if (after.st_size != original->size || !elf_has_build_id(fd, original->id))
		return error_new(ERROR_INPUT, "it was overwritten before it could be cached");
	return NULL;
}

struct error *cache_add_copy(const struct cache *cache, const struct build_id *id, const char *path,
			     int fd)
{
	auto_free char *usual = binary_entry(id, path), *aside = xasprintf(COPIES "/%s", usual);
	auto_free char *usual_file = xasprintf("%s/%s/elf", cache->path, usual);
	struct stat status;
	/* Removing a hard link would move the original's ctime, and make it look overwritten. */
	const char *entry = !stat(usual_file, &status) && status.st_nlink > 1 ? aside : usual;

	if (fstat(fd, &status))
		return error_errno("cannot read %s", path);
	return put_entry(cache, id, entry, status.st_mode, fill_with_copy,
			 &(struct original){ fd, status.st_size, id, path });
}

struct error *cache_add_image(const struct cache *cache, const struct build_id *id,
			      const char *name, mode_t source_mode, cache_filler *fill,
			      void *context, char **path)
{
	auto_free char *entry = image_entry(id);
	auto_free char *named = xasprintf("%s/%s/%s", cache->path, entry, name);
	struct error *err;

	/* perf shows a binary by the last part of its path, and "elf" would say little. */
	if ((err = put_entry(cache, id, entry, source_mode, fill, context)) ||
	    (err = put_link("elf", named)))
		return err;
	*path = xstrdup(named);
	return NULL;
}
