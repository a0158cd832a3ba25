#include "base/os/open_in_root.h"

#include <errno.h>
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

/* As in the kernel. */
#define MAX_LINKS 40

/* The directories that lead from the root to where a path has got. */
struct trail {
	int root;
	int steps[PATH_MAX / 2];
	size_t depth;
};

static int trail_end(const struct trail *trail)
{
	return trail->depth ? trail->steps[trail->depth - 1] : trail->root;
}

static void trail_back_to(struct trail *trail, size_t depth)
{
	while (trail->depth > depth)
		close_fd(&trail->steps[--trail->depth]);
}

static void trail_release(struct trail *trail)
{
	trail_back_to(trail, 0);
}

/* If `name` is a link, takes no step and fills in `target`. Returns false and errno. */
static bool trail_step(struct trail *trail, const char *name, char target[PATH_MAX])
{
	auto_close int next =
		openat(trail_end(trail), strcmp(name, "..") != 0 && *name ? name : ".",
		       O_PATH | O_NOFOLLOW | O_CLOEXEC);

	if (next < 0)
		return false;
	/* The kernel is never asked for a parent, so a directory that moves leads nowhere else. */
	if (!strcmp(name, ".."))
		trail_back_to(trail, trail->depth - !!trail->depth);
	if (!*name || !strcmp(name, ".") || !strcmp(name, "..") ||
	    readlinkat(next, "", target, PATH_MAX - 1) > 0)
		return true;
	errno = ENAMETOOLONG;
	if (trail->depth == ARRAY_SIZE(trail->steps))
		return false;
	trail->steps[trail->depth++] = take_fd(&next);
	return true;
}

/* What RESOLVE_IN_ROOT does, one name at a time. A magic link counts as the text that it shows. */
static int walk_in_root(int root, const char *path)
{
	on_scope_exit(trail_release) struct trail trail = { root };
	auto_free char *text = xstrdup(path);
	int nr_links = 0;

	for (char *rest = text; rest;) {
		char target[PATH_MAX] = "";

		if (!trail_step(&trail, strsep(&rest, "/"), target))
			return -1;
		if (!*target)
			continue;
		errno = ELOOP;
		if (++nr_links > MAX_LINKS)
			return -1;
		if (*target == '/')
			trail_back_to(&trail, 0);
		rest = rest ? xasprintf("%s/%s", target, rest) : xstrdup(target);
		free(text);
		text = rest;
	}
	return fcntl(trail_end(&trail), F_DUPFD_CLOEXEC, 0);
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
	/* A kernel before 5.6; a seccomp filter of that age; a rename anywhere, during a "..". */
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
	/* reopen() goes through it. */
	if (number == ENOENT && access("/proc/self/fd", F_OK))
		return "No file can be opened, as /proc is not mounted";
	if (number == EMFILE)
		return "Too many open files (raise ulimit -Hn)";
	return number == NOT_REGULAR ? "Not a regular file" : strerror(number);
}
