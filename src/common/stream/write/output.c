#include "stream/write/output.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/os/io.h"
#include "base/text.h"

#define TEMPORARY_SUFFIX ".XXXXXX"

static bool same_inode(const struct stat *a, const struct stat *b)
{
	return a->st_dev == b->st_dev && a->st_ino == b->st_ino;
}

static bool is_among(const struct stat *file, struct protected_files files)
{
	for (size_t i = 0; S_ISREG(file->st_mode) && i < files.count; i++)
		if (same_inode(file, &files.list[i]))
			return true;
	return false;
}

/* Returns false if the output file does not exist yet. */
static bool stat_target(const struct output *out, struct stat *status)
{
	return !(out->path ? stat(out->path, status) : fstat(out->fd, status));
}

bool output_is_among(const struct output *out, struct protected_files files)
{
	struct stat status;

	return stat_target(out, &status) && is_among(&status, files);
}

bool outputs_collide(const struct output *a, const struct output *b)
{
	struct stat ours, theirs;

	if (a->path && b->path)
		return !strcmp(a->path, b->path);
	return stat_target(a, &ours) && stat_target(b, &theirs) && same_inode(&ours, &theirs) &&
	       !S_ISCHR(ours.st_mode);
}

must_check static struct error *open_directly(struct output *out, int fd)
{
	struct stat status;

	out->fd = fd;
	if (fd < 0 || fstat(fd, &status))
		return error_errno("cannot open %s", out->name);
	if (is_among(&status, out->inputs))
		return error_new(ERROR_USAGE, "the output is the input; use -o to replace a file");
	out->is_seekable = S_ISREG(status.st_mode) && !(fcntl(fd, F_GETFL) & O_APPEND) &&
			   lseek(fd, 0, SEEK_CUR) == 0;
	widen_pipe(fd);
	return NULL;
}

/* Resolves symbolic links, so that the rename replaces a link's target and not the link. */
static char *resolve(const char *path)
{
	auto_free char *copy = xstrdup(path), *directory = realpath(dirname(copy), NULL);
	char *existing = realpath(path, NULL);

	if (existing)
		return existing;
	return directory ? xasprintf("%s/%s", directory, last_component(path)) : xstrdup(path);
}

must_check static struct error *open_temporary(struct output *out, const char *path)
{
	auto_free char *temporary = NULL;
	const char *name;

	out->path = resolve(path);
	/* Shorten the name if the suffix would take it past NAME_MAX. */
	name = last_component(out->path);
	temporary = xasprintf("%.*s%.*s" TEMPORARY_SUFFIX, (int)(name - out->path), out->path,
			      NAME_MAX - (int)strlen(TEMPORARY_SUFFIX), name);
	out->fd = mkostemp(temporary, O_CLOEXEC);
	if (out->fd < 0)
		return error_errno("cannot create %s", path);
	out->temporary_path = xstrdup(temporary);
	out->is_seekable = true;
	return NULL;
}

/* Returns the descriptor that a path like /dev/fd/3 names, to be written in place, or -1. */
static int named_descriptor(const char *path)
{
	int fd, length = 0;

	if (!path || !strcmp(path, "-") || !strcmp(path, "/dev/stdout"))
		return STDOUT_FILENO;
	if (!strcmp(path, "/dev/stderr"))
		return STDERR_FILENO;
	if (sscanf(path, "/dev/fd/%9d%n", &fd, &length) == 1 ||
	    sscanf(path, "/proc/self/fd/%9d%n", &fd, &length) == 1)
		return path[length] ? -1 : fd;
	return -1;
}

struct error *output_open(struct output *out, const char *path, struct protected_files inputs)
{
	int fd = named_descriptor(path);
	struct stat status;

	*out = (struct output){ inputs, xstrdup(fd == STDOUT_FILENO ? "stdout" : path), .fd = -1 };
	if (fd >= 0)
		return open_directly(out, fcntl(fd, F_DUPFD_CLOEXEC, STDERR_FILENO + 1));
	if (!stat(path, &status) && !S_ISREG(status.st_mode))
		return open_directly(out, open(path, O_WRONLY | O_CLOEXEC | O_NOCTTY));
	return open_temporary(out, path);
}

/* Closes the output and renames it to `path`. If that is NULL, the temporary name stays. */
must_check static struct error *commit_as(struct output *out, const char *path)
{
	if (close(take_fd(&out->fd)) && errno != EINTR)
		return error_errno("cannot write %s", out->name);
	if (out->temporary_path) {
		auto_free char *temporary = out->temporary_path;

		out->temporary_path = NULL;
		if (path && rename(temporary, path))
			return error_errno("the result is in %s, which cannot be renamed to %s",
					   temporary, path);
	}
	return NULL;
}

struct error *output_commit(struct output *out)
{
	/* Unsynced, a power cut could leave an empty file in place of the old one. */
	if (out->temporary_path && fsync(out->fd) && errno != EINVAL && errno != ENOSYS)
		return error_errno("cannot write %s", out->name);
	return commit_as(out, out->path);
}

struct error *output_commit_partial(struct output *out)
{
	auto_free char *partial = NULL;
	struct stat status;
	bool is_input;

	if (!out->path)
		return output_commit(out);
	partial = xasprintf("%s.partial", out->path);
	is_input = !stat(partial, &status) && is_among(&status, out->inputs);
	free(out->name);
	out->name = xstrdup(is_input ? out->temporary_path : partial);
	return commit_as(out, is_input ? NULL : partial);
}

void output_close(struct output *out)
{
	if (out->name)
		close_fd(&out->fd);
	if (out->temporary_path)
		unlink(out->temporary_path);
	free(out->name);
	free(out->path);
	free(out->temporary_path);
	*out = (struct output){ 0 };
}
