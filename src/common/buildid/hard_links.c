#include "buildid/hard_links.h"

#include <dirent.h>

#include "base/alloc.h"
#include "base/os/clock.h"
#include "base/os/io.h"
#include "base/text.h"

/* Only this many entries of a directory are read, since the stream waits meanwhile. */
#define MAX_ENTRIES_READ 4096

/* link() stamps the file and the directory separately, so their times can differ by this much. */
#define LINK_SLACK_NS (10 * NSEC_PER_MSEC)

/* What the file's directory and perf's cache say about the file. */
struct link_evidence {
	const struct stat *file;
	nlink_t nr_older; /* The links that were found and surely predate the file's ctime. */
	bool was_rewritten;
};

static s64 birth_time_at(int directory, const char *name, int flags)
{
	struct statx status;

	if (statx(directory, name, flags, STATX_BTIME, &status) || !(status.stx_mask & STATX_BTIME))
		return 0;
	return timespec_ns((struct timespec){ status.stx_btime.tv_sec, status.stx_btime.tv_nsec });
}

s64 file_birth_time(int fd)
{
	return birth_time_at(fd, "", AT_EMPTY_PATH);
}

/* Returns false if the mtime was set by hand, as it then usually predates the file. */
static bool follows_birth(const struct stat *file, s64 born_at)
{
	return born_at && timespec_ns(file->st_mtim) >= born_at;
}

/* A package manager backdates its files to a whole second, and replaces them only by rename. */
static bool is_packaged(const struct file_search *search)
{
	static const char *const places[] = { "/usr/", "/lib/",	 "/lib32/", "/lib64/",
					      "/bin/", "/sbin/", "/opt/",   "/nix/store/" };

	for (size_t i = 0; i < ARRAY_SIZE(places); i++)
		if (starts_with(search->path, places[i]))
			return !search->status.st_mtim.tv_nsec;
	return false;
}

static bool is_same_inode(const struct stat *a, const struct stat *b)
{
	return a->st_dev == b->st_dev && a->st_ino == b->st_ino;
}

/* Counts a link in the directory `name`, whose mtime is at least that of its newest link. */
static void count_link(struct link_evidence *evidence, DIR *parent, const char *name)
{
	struct stat directory;

	evidence->nr_older += !fstatat(dirfd(parent), name, &directory, 0) &&
			      timespec_ns(directory.st_mtim) <
				      timespec_ns(evidence->file->st_ctim) - LINK_SLACK_NS;
}

static DIR *open_directory(int root, const char *path)
{
	auto_close int handle = resolve_in_root(root, path);
	int fd = handle < 0 ? -1 : openat(handle, ".", O_RDONLY | O_DIRECTORY | O_CLOEXEC);

	return fd < 0 ? NULL : allocated(fdopendir(fd));
}

static void close_directory(DIR **directory)
{
	if (*directory)
		closedir(*directory);
}

/* Scans the directory of the file for its hard links, and for a file that cp -p copied it from. */
static void read_own_directory(struct link_evidence *evidence, const struct file_search *search)
{
	auto_close int root =
		search->where == FOUND_IN_PROCESS ? open_process_root(search->pid) : -1;
	auto_free char *path =
		xasprintf("%.*s", (int)(last_component(search->path) - search->path), search->path);
	on_scope_exit(close_directory) DIR *directory =
		open_directory(root < 0 ? AT_FDCWD : root, path);
	const struct stat *file = evidence->file;
	const struct dirent *entry;
	struct stat other;

	for (int i = 0; directory && i < MAX_ENTRIES_READ && (entry = readdir(directory)); i++) {
		if (fstatat(dirfd(directory), entry->d_name, &other, AT_SYMLINK_NOFOLLOW))
			continue;
		if (is_same_inode(&other, file))
			count_link(evidence, directory, ".");
		else if (other.st_size == file->st_size &&
			 timespec_ns(other.st_mtim) == timespec_ns(file->st_mtim))
			evidence->was_rewritten |=
				follows_birth(&other, birth_time_at(dirfd(directory), entry->d_name,
								    AT_SYMLINK_NOFOLLOW));
	}
}

/* perf links a file as CACHE/PATH/ID/elf, which tells the id that the file had at that time. */
static void read_perf_cache(struct link_evidence *evidence, const char *path,
			    const struct build_id *id)
{
	on_scope_exit(close_directory) DIR *directory = open_directory(AT_FDCWD, path);
	const struct dirent *entry;

	for (int i = 0; directory && i < MAX_ENTRIES_READ && (entry = readdir(directory)); i++) {
		auto_free char *part =
			xasprintf("%s/%s", entry->d_name, cache_part_names[PART_ELF]);
		struct build_id linked_as;
		struct stat other;

		if (!build_id_parse_whole(entry->d_name, &linked_as) ||
		    fstatat(dirfd(directory), part, &other, AT_SYMLINK_NOFOLLOW) ||
		    !is_same_inode(&other, evidence->file))
			continue;
		count_link(evidence, directory, entry->d_name);
		evidence->was_rewritten |= !build_id_equal(&linked_as, id);
	}
}

bool link_explains_ctime(const struct file_search *search, const struct cache *perf_cache,
			 const struct build_id *id)
{
	auto_free char *entries =
		perf_cache->path ? xasprintf("%s/%s", perf_cache->path, search->path) : NULL;
	struct link_evidence evidence = { &search->status };

	if (!is_packaged(search)) {
		if (!follows_birth(&search->status, file_birth_time(search->fd)))
			return false;
		read_own_directory(&evidence, search);
	}
	if (entries)
		read_perf_cache(&evidence, entries, id);
	return !evidence.was_rewritten && evidence.nr_older < search->status.st_nlink;
}
