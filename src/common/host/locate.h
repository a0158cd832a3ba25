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

/* Returns an O_PATH descriptor, or -1 and errno. */
int open_process_root(pid_t pid);
#define ROOT_IS_CLOSED "its process's root is open only to its user, or with CAP_SYS_PTRACE"

enum found_in {
	FOUND_IN_USER_ROOT, /* that the user vouched for */
	FOUND_IN_MAPPING,   /* of the process, so it may have been deleted */
	FOUND_IN_PROCESS,   /* in its root */
	FOUND_IN_OUR_ROOT,
};

/* A walk over the files that a recorded path may stand for. */
struct file_search {
	const struct roots *roots;
	pid_t pid;
	const char *path;
	bool only_user_roots;
	const struct mmap *mapping; /* if set, the file behind it is a candidate too */
	size_t step;
	int failure;	     /* the most telling errno so far */
	bool root_is_closed; /* the process's, to us */

	/* The candidate. The search closes `fd`, unless the caller takes it. */
	int fd;
	struct stat status;
	enum found_in where;
};

struct file_search file_search_begin(const struct roots *roots, pid_t pid, const char *path);

/* Tries each place in the order of enum found_in. False when none is left. */
bool file_search_next(struct file_search *search);
void file_search_end(struct file_search *search);

#define auto_file_search on_scope_exit(file_search_end)

/* Why the search found nothing. */
const char *file_search_failure(const struct file_search *search, struct host *host);

bool inode_equal(const struct inode *a, const struct inode *b);

/* Is the candidate the inode that the kernel recorded? */
bool file_search_has_inode(const struct file_search *search, const struct inode *recorded);
