#include "stream/output.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/io.h"

static bool is_an_input(const struct output *out, const struct stat *file)
{
	for (size_t i = 0; S_ISREG(file->st_mode) && i < out->inputs.count; i++)
		if (file->st_dev == out->inputs.list[i].st_dev &&
		    file->st_ino == out->inputs.list[i].st_ino)
			return true;
	return false;
}

static struct error *open_directly(struct output *out, int fd)
{
	struct stat status;

	out->fd = fd;
	if (fd < 0 || fstat(fd, &status))
		return error_errno("cannot open %s", out->name);
	if (is_an_input(out, &status))
		return error_new(ERROR_USAGE, "the output is the input; use -o to replace a file");
	out->is_seekable = S_ISREG(status.st_mode) && !(fcntl(fd, F_GETFL) & O_APPEND) &&
			   lseek(fd, 0, SEEK_CUR) == 0;
	widen_pipe(fd);
	return NULL;
}

static struct error *open_temporary(struct output *out, const char *path)
{
	auto_free char *temporary = NULL;

	/* If it is a symbolic link, replace the file and not the link. */
	out->path = realpath(path, NULL);
	if (!out->path)
		out->path = xstrdup(path);
	temporary = xasprintf("%s.XXXXXX", out->path);
	out->fd = mkostemp(temporary, O_CLOEXEC);
	if (out->fd < 0)
		return error_errno("cannot create %s", path);
	out->temporary_path = xstrdup(temporary);
	out->is_seekable = true;
	return NULL;
}

struct error *output_open(struct output *out, const char *path, struct protected_files inputs)
{
	bool is_stdout = !path || !strcmp(path, "-");
	struct stat status;

	*out = (struct output){ inputs, .name = xstrdup(is_stdout ? "stdout" : path), .fd = -1 };
	if (is_stdout)
		return open_directly(out, fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, STDERR_FILENO + 1));
	if (!stat(path, &status) && !S_ISREG(status.st_mode))
		return open_directly(out, open(path, O_WRONLY | O_CLOEXEC | O_NOCTTY));
	return open_temporary(out, path);
}

/* With no `path`, a file keeps its temporary name. */
static struct error *commit_as(struct output *out, const char *path)
{
	if (close(take_fd(&out->fd)) && errno != EINTR)
		return error_errno("cannot write %s", out->name);
	if (out->temporary_path) {
		auto_free char *temporary = out->temporary_path;

		out->temporary_path = NULL;
		if (path && rename(temporary, path))
			return error_errno("the result is in %s, which cannot become %s", temporary,
					   path);
	}
	return NULL;
}

struct error *output_commit(struct output *out)
{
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
	is_input = !stat(partial, &status) && is_an_input(out, &status);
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
