#include "base/os/open_in_root.h"

#include <fcntl.h>
#include <limits.h>
#include <linux/magic.h>
#include <linux/openat2.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/statfs.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/os/io.h"

/* The kernel follows this many symbolic links in one path. */
#define MAX_LINKS 40

/* The open directories from the root down to the path's current component. */
struct path_walk {
	int root;
	int dirs[PATH_MAX / 2];
	size_t depth;
};

static int walk_current(const struct path_walk *walk)
{
	return walk->depth ? walk->dirs[walk->depth - 1] : walk->root;
}

static void walk_back_to(struct path_walk *walk, size_t depth)
{
	while (walk->depth > depth)
		close_fd(&walk->dirs[--walk->depth]);
}

static void walk_release(struct path_walk *walk)
{
	walk_back_to(walk, 0);
}

/* Enters `name`, or fills in `target` if it is a link. Returns false and errno on failure. */
static bool walk_step(struct path_walk *walk, const char *name, char target[PATH_MAX])
{
	auto_close int next =
		openat(walk_current(walk), strcmp(name, "..") != 0 && *name ? name : ".",
		       O_PATH | O_NOFOLLOW | O_CLOEXEC);

	if (next < 0)
		return false;
	/* Pop ".." from our own list, so that a moved directory cannot lead out of the root. */
	if (!strcmp(name, ".."))
		walk_back_to(walk, walk->depth - !!walk->depth);
	if (!*name || !strcmp(name, ".") || !strcmp(name, "..") ||
	    readlinkat(next, "", target, PATH_MAX - 1) > 0)
		return true;
	errno = ENAMETOOLONG;
	if (walk->depth == ARRAY_SIZE(walk->dirs))
		return false;
	walk->dirs[walk->depth++] = take_fd(&next);
	return true;
}

/* Emulates RESOLVE_IN_ROOT. A magic link of /proc is followed by its text, like any link. */
static int walk_in_root(int root, const char *path)
{
	on_scope_exit(walk_release) struct path_walk walk = { root };
	auto_free char *text = xstrdup(path);
	int nr_links = 0;

	for (char *rest = text; rest;) {
		char target[PATH_MAX] = "";

		if (!walk_step(&walk, strsep(&rest, "/"), target))
			return -1;
		if (!*target)
			continue;
		errno = ELOOP;
		if (++nr_links > MAX_LINKS)
			return -1;
		if (*target == '/')
			walk_back_to(&walk, 0);
		rest = rest ? xasprintf("%s/%s", target, rest) : xstrdup(target);
		free(text);
		text = rest;
	}
	return fcntl(walk_current(&walk), F_DUPFD_CLOEXEC, 0);
}

/* An O_PATH descriptor opens nothing, so a FIFO or a device is never touched. */
int resolve_in_root(int root, const char *path)
{
	struct open_how how = {
		.flags = O_PATH | O_CLOEXEC,
		.resolve = RESOLVE_IN_ROOT | RESOLVE_NO_MAGICLINKS,
	};
	int fd;

	if (root == AT_FDCWD)
		return open(path, O_PATH | O_CLOEXEC);
	fd = (int)syscall(SYS_openat2, root, path, &how, sizeof(how));
	/* openat2() fails before Linux 5.6, under old seccomp rules, or if ".." races a rename. */
	if (fd < 0 && (errno == ENOSYS || errno == EPERM || errno == EAGAIN))
		return walk_in_root(root, path);
	return fd;
}

int open_if_regular(int handle)
{
	auto_close int owned = handle;
	struct stat status;

	if (owned < 0 || fstat(owned, &status))
		return -1;
	errno = NOT_REGULAR;
	return S_ISREG(status.st_mode) ? reopen(owned) : -1;
}

int open_in_root(int root, const char *path)
{
	return open_if_regular(resolve_in_root(root, path));
}

static bool is_kernel_interface(int handle)
{
	static const u32 types[] = { PROC_SUPER_MAGIC,	  SYSFS_MAGIC,	    DEBUGFS_MAGIC,
				     TRACEFS_MAGIC,	  SECURITYFS_MAGIC, CGROUP_SUPER_MAGIC,
				     CGROUP2_SUPER_MAGIC, BPF_FS_MAGIC,	    EFIVARFS_MAGIC,
				     NSFS_MAGIC };
	struct statfs filesystem = { 0 };

	fstatfs(handle, &filesystem);
	for (size_t i = 0; i < ARRAY_SIZE(types); i++)
		if ((u32)filesystem.f_type == types[i])
			return true;
	return false;
}

int open_stored_in_root(int root, const char *path)
{
	int handle = resolve_in_root(root, path);

	if (handle >= 0 && is_kernel_interface(handle)) {
		close_fd(&handle);
		errno = NOT_REGULAR;
	}
	return open_if_regular(handle);
}

const char *open_failure(int number)
{
	if (number == EACCES)
		return "Permission denied (it takes read access, or CAP_DAC_READ_SEARCH)";
	/* reopen() needs /proc/self/fd. */
	if (number == ENOENT && access("/proc/self/fd", F_OK))
		return "No file can be opened, as /proc is not mounted";
	if (number == EMFILE)
		return "Too many open files (raise ulimit -Hn)";
	return number == NOT_REGULAR ? "Not a regular file" : strerror(number);
}
