#include "host/roots.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>

#include "base/alloc.h"
#include "base/os/io.h"

must_check static struct error *add_root(struct roots *roots, pid_t pid, const char *directory)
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

struct error *roots_add_for_pid(void *roots, const char *value)
{
	size_t digits = strspn(value, "0123456789");

	if (!digits || value[digits] != '=')
		return error_new(ERROR_USAGE, "'%s' is not PID=DIR", value);
	return roots_add(roots, value);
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
}
