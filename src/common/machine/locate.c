#include "machine/locate.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/fs.h>
#include <linux/openat2.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/sysmacros.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/io.h"
#include "machine/procfs.h"

#define NOT_REGULAR EBADFD

static struct error *add_root(struct roots *roots, pid_t pid, const char *directory)
{
	struct root root = { pid, open(directory, O_PATH | O_DIRECTORY | O_CLOEXEC) };

	if (root.fd < 0)
		return error_new(ERROR_USAGE, "%s: %s", directory, strerror(errno));
	ARRAY_APPEND(roots->list, roots->count, root);
	return NULL;
}

struct error *roots_add(void *roots, const char *value)
{
	char *end;
	long pid = strtol(value, &end, 10);

	if (end == value || *end != '=')
		return add_root(roots, 0, value);
	if (pid <= 0 || pid > INT32_MAX)
		return error_new(ERROR_USAGE, "'%s' does not start with a pid", value);
	return add_root(roots, (pid_t)pid, end + 1);
}

struct error *roots_add_directory(void *roots, const char *directory)
{
	return add_root(roots, 0, directory);
}

void roots_release(struct roots *roots)
{
	for (size_t i = 0; i < roots->count; i++)
		close_fd(&roots->list[i].fd);
	free(roots->list);
	*roots = (struct roots){ 0 };
}

/* An O_PATH descriptor opens nothing, so a FIFO or a device is never touched. */
int resolve_in_root(int root, const char *path)
{
	struct open_how how = {
		.flags = O_PATH | O_CLOEXEC,
		.resolve = RESOLVE_IN_ROOT | RESOLVE_NO_MAGICLINKS,
	};

	if (root == AT_FDCWD)
		return open(path, O_PATH | O_CLOEXEC);
	return (int)syscall(SYS_openat2, root, path, &how, sizeof(how));
}

static bool try_root(struct search *search, int root, bool vouched)
{
	auto_close int handle = resolve_in_root(root, search->path);
	auto_free char *by_handle = NULL;

	if (handle >= 0 && !fstat(handle, &search->status)) {
		by_handle = xasprintf("/proc/self/fd/%d", handle);
		errno = NOT_REGULAR;
		if (S_ISREG(search->status.st_mode))
			search->fd = open(by_handle, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
	}
	if (search->fd < 0 && search->failure == ENOENT)
		search->failure = errno;
	search->vouched = vouched;
	return search->fd >= 0;
}

int open_process_root(pid_t pid)
{
	auto_free char *path = xasprintf("/proc/%d/root", pid);

	return open(path, O_PATH | O_DIRECTORY | O_CLOEXEC);
}

static bool try_process_root(struct search *search)
{
	auto_close int root = open_process_root(search->pid);

	return root >= 0 && try_root(search, root, false);
}

struct search search_begin(const struct roots *roots, pid_t pid, const char *path)
{
	return (struct search){
		.roots = roots, .pid = pid, .path = path, .failure = ENOENT, .fd = -1
	};
}

bool search_next(struct search *search)
{
	const size_t count = search->roots->count, own_root = 2 * count;

	close_fd(&search->fd);
	/* Twice over the user's roots: this process's first, then those for all. */
	while (search->step < own_root) {
		pid_t wanted = search->step < count ? search->pid : 0;
		const struct root *root = &search->roots->list[search->step++ % count];

		if (root->pid == wanted && try_root(search, root->fd, true))
			return true;
	}
	while (!search->only_vouched && search->step < own_root + 2)
		if (search->step++ == own_root ? try_root(search, AT_FDCWD, false) :
						 try_process_root(search))
			return true;
	return false;
}

void search_end(struct search *search)
{
	close_fd(&search->fd);
}

const char *search_failure(const struct search *search)
{
	return search->failure == NOT_REGULAR ? "Not a regular file" : strerror(search->failure);
}

bool inode_equal(const struct inode *a, const struct inode *b)
{
	return a->number && a->number == b->number && a->major == b->major && a->minor == b->minor;
}

/* On overlayfs and btrfs, stat() gives another device than a mapping does. So map the file. */
static bool maps_as(int fd, const struct inode *recorded)
{
	void *area = mmap(NULL, 1, PROT_READ, MAP_PRIVATE, fd, 0);
	struct inode mapped;
	bool found;

	if (area == MAP_FAILED)
		return false;
	found = proc_find_mapping(0, (uintptr_t)area, &mapped);
	munmap(area, 1);
	return found && inode_equal(&mapped, recorded);
}

bool search_has_inode(const struct search *search, const struct inode *recorded)
{
	const struct stat *status = &search->status;
	const struct inode stated = { major(status->st_dev), minor(status->st_dev),
				      status->st_ino };
	/* The request is declared for a long, and filesystems store an int. */
	u32 generation[2] = { 0 };

	if (!inode_equal(&stated, recorded) && !maps_as(search->fd, recorded))
		return false;
	return !recorded->generation || ioctl(search->fd, FS_IOC_GETVERSION, generation) ||
	       generation[0] == (u32)recorded->generation;
}
