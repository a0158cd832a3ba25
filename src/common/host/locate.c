#include "host/locate.h"

#include <errno.h>
#include <glob.h>
#include <limits.h>
#include <linux/fs.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/sysmacros.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/os/io.h"
#include "base/text.h"
#include "host/overlayfs.h"
#include "host/procfs.h"

static bool try_file(struct file_search *search, int fd, enum found_in where)
{
	search->fd = fd;
	search->where = where;
	return fd >= 0 && !fstat(fd, &search->status);
}

static bool try_root(struct file_search *search, int root, enum found_in where)
{
	int fd = open_stored_in_root(root, search->path);

	if (fd < 0 && search->failure == ENOENT)
		search->failure = errno;
	return try_file(search, fd, where);
}

/* Opening map_files needs CAP_SYS_ADMIN or CAP_CHECKPOINT_RESTORE. */
static int open_map_file(pid_t pid, u64 start, u64 end)
{
	auto_free char *path =
		xasprintf("/proc/%d/map_files/%" PRIx64 "-%" PRIx64, pid, start, end);

	return open_stored_in_root(AT_FDCWD, path);
}

/* Opens the file behind a link in /proc, if it has the mapping's path and inode number. */
static int open_if_mapped(const char *link, const struct mmap *mmap)
{
	char target[PATH_MAX] = "";
	struct stat status;

	if (readlink(link, target, sizeof(target) - 1) < 0 || strcmp(target, mmap->path) != 0 ||
	    stat(link, &status) || (mmap->inode.number && status.st_ino != mmap->inode.number))
		return -1;
	return open_stored_in_root(AT_FDCWD, link);
}

/* Opens a memfd that the process runs or has open, which takes no privilege. */
static int open_memfd(pid_t pid, const struct mmap *mmap)
{
	auto_free char *pattern = xasprintf("/proc/%d/{exe,fd/*}", pid);
	glob_t links;
	int fd = -1;

	if (glob(pattern, GLOB_BRACE | GLOB_NOSORT, NULL, &links))
		return -1;
	for (size_t i = 0; fd < 0 && i < links.gl_pathc; i++)
		fd = open_if_mapped(links.gl_pathv[i], mmap);
	globfree(&links);
	return fd;
}

static bool try_mapping(struct file_search *search)
{
	const struct mmap *mmap = search->mapping;
	int fd = open_map_file(search->pid, mmap->start, mmap->start + mmap->size);
	struct proc_mapping now;

	/* The loader maps a whole file at first, and then maps its segments over most of it. */
	if (fd < 0 && errno == ENOENT && search->pid > 0 &&
	    proc_find_mapping(search->pid, mmap->start, &now))
		fd = open_map_file(search->pid, now.start, now.end);
	if (fd < 0 && starts_with(search->path, MEMFD_PREFIX))
		fd = open_memfd(search->pid, mmap);
	return try_file(search, fd, FOUND_IN_MAPPING);
}

int open_process_root(pid_t pid)
{
	auto_free char *path = xasprintf("/proc/%d/root", pid);

	return open(path, O_PATH | O_DIRECTORY | O_CLOEXEC);
}

static bool try_process_root(struct file_search *search)
{
	auto_close int root = open_process_root(search->pid);

	search->root_is_closed = root < 0 && errno == EACCES;
	return root >= 0 && try_root(search, root, FOUND_IN_PROCESS);
}

struct file_search file_search_begin(const struct roots *roots, pid_t pid, const char *path)
{
	return (struct file_search){
		.roots = roots, .pid = pid, .path = path, .failure = ENOENT, .fd = -1
	};
}

bool file_search_next(struct file_search *search)
{
	const size_t count = search->roots->count, roots_end = 2 * count;

	close_fd(&search->fd);
	/* Go through the user's roots twice: those for this pid first, then those for all pids. */
	while (search->step < roots_end) {
		const bool is_first_time = search->step < count;
		const struct root *root = &search->roots->list[search->step++ % count];

		if ((is_first_time ? root->pid && root->pid == search->pid : !root->pid) &&
		    try_root(search, root->fd, FOUND_IN_USER_ROOT))
			return true;
	}
	while (!search->only_user_roots && search->step < roots_end + FOUND_IN_OUR_ROOT) {
		enum found_in where = ++search->step - roots_end;

		if ((where == FOUND_IN_MAPPING && search->mapping && try_mapping(search)) ||
		    (where == FOUND_IN_PROCESS && search->pid && try_process_root(search)) ||
		    (where == FOUND_IN_OUR_ROOT && try_root(search, AT_FDCWD, where)))
			return true;
	}
	return false;
}

void file_search_end(struct file_search *search)
{
	close_fd(&search->fd);
}

const char *file_search_failure(const struct file_search *search, struct host *host)
{
	/* In a capture from another boot, the process that denied us access is unrelated. */
	if (search->root_is_closed && search->failure == ENOENT && !host_mismatch(host, 0))
		return "No such file here, and " ROOT_IS_CLOSED;
	return open_failure(search->failure);
}

bool inode_equal(const struct inode *a, const struct inode *b)
{
	return a->number && a->number == b->number && a->major == b->major && a->minor == b->minor;
}

/* Maps the file to learn its device, as stat() gives a different one on overlayfs and btrfs. */
static bool maps_as(int fd, const struct inode *recorded)
{
	void *area = mmap(NULL, 1, PROT_READ, MAP_PRIVATE, fd, 0);
	struct proc_mapping mapped;
	bool found;

	if (area == MAP_FAILED)
		return false;
	found = proc_find_mapping(0, (uintptr_t)area, &mapped);
	munmap(area, 1);
	return found && inode_equal(&mapped.inode, recorded);
}

bool file_has_inode(int fd, const struct inode *recorded)
{
	/* FS_IOC_GETVERSION is declared for a long, but filesystems store an int. */
	u32 generation[2] = { 0 };
	struct inode stated;
	struct stat status;

	if (fstat(fd, &status))
		return false;
	stated = (struct inode){ major(status.st_dev), minor(status.st_dev), status.st_ino };
	if (!inode_equal(&stated, recorded) && !maps_as(fd, recorded))
		return false;
	return !recorded->generation || ioctl(fd, FS_IOC_GETVERSION, generation) ||
	       generation[0] == (u32)recorded->generation;
}

bool file_search_has_inode(const struct file_search *search, const struct inode *recorded)
{
	return file_has_inode(search->fd, recorded) || overlayfs_is_backed_by(search, recorded);
}
