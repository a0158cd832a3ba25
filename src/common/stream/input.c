#include "stream/input.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/io.h"
#include "base/stop.h"

struct error *input_open(struct input *in, const char *path)
{
	bool is_stdin = !path || !strcmp(path, "-");

	*in = (struct input){ .name = xstrdup(is_stdin ? "stdin" : path) };
	in->fd = is_stdin ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, STDERR_FILENO + 1) :
			    open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY);
	if (in->fd < 0 || fstat(in->fd, &in->identity))
		return error_errno("cannot open %s", in->name);
	if (isatty(in->fd))
		return error_new(ERROR_USAGE,
				 "the input is a terminal; pipe a capture in, or use -i FILE");

	in->is_stream = !S_ISREG(in->identity.st_mode);
	if (in->is_stream) {
		widen_pipe(in->fd);
	} else {
		in->origin = lseek(in->fd, 0, SEEK_CUR);
		in->size = in->identity.st_size - MIN(in->origin, (u64)in->identity.st_size);
	}
	return NULL;
}

void input_close(struct input *in)
{
	if (in->name)
		close_fd(&in->fd);
	free(in->name);
	in->name = NULL;
}

bool input_is_ready(const struct input *in, int timeout_ms)
{
	return !in->is_stream || stop_or_readable(in->fd, timeout_ms);
}

struct error *input_read(struct input *in, void *data, size_t size, size_t *count)
{
	struct error *err;
	ssize_t result;

	*count = 0;
	do {
		input_is_ready(in, -1);
		if ((err = stop_check()))
			return err;
		result = in->is_stream ? read(in->fd, data, size) :
					 read_at(in->fd, data, size, in->origin + in->position);
	} while (result < 0 && (errno == EINTR || errno == EAGAIN));

	if (result < 0)
		return error_errno("cannot read %s", in->name);
	*count = result;
	in->position += result;
	return NULL;
}

struct error *input_read_up_to(struct input *in, struct buffer *out, size_t size)
{
	struct error *err;

	for (size_t count = 1; count && out->size < size; out->size += count) {
		size_t wanted = size - out->size;

		if ((err = input_read(in, buffer_reserve(out, wanted), wanted, &count)))
			return err;
	}
	return NULL;
}

struct error *input_spool(struct input *in, const struct buffer *consumed)
{
	auto_buffer struct buffer block = { 0 };
	auto_close int spool = -1;
	struct error *err;

	if ((err = open_spool(&spool)))
		return err;
	buffer_put(&block, consumed->data, consumed->size);
	for (;; block.size = 0) {
		if ((err = input_read_up_to(in, &block, 256 * KIB)))
			return err;
		if (!block.size)
			break;
		if (!write_all(spool, block.data, block.size))
			return error_errno("cannot spool %s (set TMPDIR)", in->name);
	}

	close_fd(&in->fd);
	in->fd = take_fd(&spool);
	in->is_stream = false;
	in->origin = 0;
	in->size = in->position;
	in->position = consumed->size;
	return NULL;
}
