#include "named_dumps.h"

#include <ctype.h>
#include <fcntl.h>

#include "base/alloc.h"
#include "base/os/io.h"
#include "base/os/open_in_root.h"
#include "reader.h"

struct error *named_dumps_add(void *target, const char *value)
{
	struct named_dumps *dumps = target;
	struct jitdump_header header;
	struct named_dump dump;
	auto_close int fd = -1;
	char *end;
	const long pid = strtol(value, &end, 10);

	if (!isdigit((u8)*value) || *end != '=' || pid <= 0 || pid > INT32_MAX)
		return error_new(ERROR_USAGE, "'%s' is not PID=FILE", value);
	if (named_dumps_find(dumps, (pid_t)pid))
		return error_new(ERROR_USAGE, "pid %ld is given more than one dump", pid);
	fd = open_if_regular(open(end + 1, O_PATH | O_CLOEXEC));
	if (fd < 0)
		return error_new(ERROR_USAGE, "%s: %s", end + 1, open_failure(errno));
	if (!read_jitdump_header(fd, &header))
		return errno ? error_errno("%s", end + 1) :
			       error_new(ERROR_USAGE, "%s: not a jitdump, or still empty", end + 1);
	dump = (struct named_dump){ .pid = (pid_t)pid, .path = end + 1, .fd = take_fd(&fd) };
	ARRAY_APPEND(dumps->list, dumps->count, dump);
	return NULL;
}

void named_dumps_release(struct named_dumps *dumps)
{
	for (size_t i = 0; i < dumps->count; i++)
		close_fd(&dumps->list[i].fd);
	free(dumps->list);
}

struct named_dump *named_dumps_find(const struct named_dumps *dumps, pid_t pid)
{
	for (size_t i = 0; i < dumps->count; i++)
		if (dumps->list[i].pid == pid)
			return &dumps->list[i];
	return NULL;
}
