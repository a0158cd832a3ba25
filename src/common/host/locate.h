/*
 * Opening the files that a capture names. The paths are untrusted: each is
 * resolved inside its root, and only regular files are opened.
 */
#pragma once

#include <fcntl.h>
#include <sys/stat.h>

#include "base/os/open_in_root.h"
#include "format/records/mmap.h"
#include "host/host.h"
#include "host/roots.h"

/* Returns an O_PATH descriptor for /proc/PID/root, or -1 and errno. */
int open_process_root(pid_t pid);
#define ROOT_IS_CLOSED "its process's root is open only to its user, or with CAP_SYS_PTRACE"

enum found_in {
	FOUND_IN_USER_ROOT, /* In a directory that the user gave, as with --root. */
	FOUND_IN_MAPPING,   /* In /proc/PID/map_files or fd, which have deleted files too. */
	FOUND_IN_PROCESS,   /* Under /proc/PID/root. */
	FOUND_IN_OUR_ROOT,
};

/* An iterator over the files that a recorded path may stand for. */
struct file_search {
	const struct roots *roots;
	pid_t pid;
	const char *path;
	bool only_user_roots;
	const struct mmap *mapping; /* The mapping to try in map_files, or NULL. */
	size_t step;
	int failure;	     /* The first errno other than ENOENT, or else ENOENT. */
	bool root_is_closed; /* We may not open /proc/PID/root. */

	/* The file just found. The search closes `fd`, unless the caller takes it. */
	int fd;
	struct stat status;
	enum found_in where;
};

struct file_search file_search_begin(const struct roots *roots, pid_t pid, const char *path);

/* Finds the next file, in the order of enum found_in. Returns false when none is left. */
bool file_search_next(struct file_search *search);
void file_search_end(struct file_search *search);

#define auto_file_search on_scope_exit(file_search_end)

/* Returns the reason why the search found nothing. */
const char *file_search_failure(const struct file_search *search, struct host *host);

bool inode_equal(const struct inode *a, const struct inode *b);

/* Returns true if the open file is the inode that the kernel recorded. */
bool file_has_inode(int fd, const struct inode *recorded);

/* Does file_has_inode() for the file just found, and also accepts the file below an overlay. */
bool file_search_has_inode(const struct file_search *search, const struct inode *recorded);
