#include "stream/read/input.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/os/io.h"
#include "base/os/stop.h"

/* This limit stops decompression bombs. Even an idle machine's stacks compress less. */
#define MAX_EXPANSION 8192
#define UNCHECKED_EXPANSION (32 * MIB)

struct error *input_open(struct input *in, const char *path)
{
	if (!path || !strcmp(path, "-"))
		return input_adopt(in, fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, STDERR_FILENO + 1),
				   "stdin");
	return input_adopt(in, open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY), path);
}

struct error *input_adopt(struct input *in, int fd, const char *name)
{
	*in = (struct input){ .name = xstrdup(name), .fd = fd, .payload_spool = -1 };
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

static void close_backing(struct input *in)
{
	close_fd(&in->fd);
	if (in->source)
		in->source->free(in->source);
	in->source = NULL;
}

void input_close(struct input *in)
{
	if (!in->name)
		return;
	close_backing(in);
	close_fd(&in->payload_spool);
	error_clear(&in->damage);
	free(in->name);
	*in = (struct input){ 0 };
}

void input_interpose(struct input *in, struct input_source *source, struct input *old)
{
	*old = *in;
	*in = (struct input){
		.name = xstrdup(old->name),
		.fd = -1,
		.source = source,
		.identity = old->identity,
		.is_stream = true,
		.payload_spool = -1,
	};
}

void input_start_at(struct input *in, u64 offset)
{
	in->position -= offset;
	in->origin += offset;
	in->size -= MIN(offset, in->size);
}

bool input_is_ready(const struct input *in, int timeout_ms)
{
	if (in->source)
		return !in->source->is_ready || in->source->is_ready(in->source, timeout_ms);
	return !in->is_stream || stop_or_readable(in->fd, timeout_ms);
}

must_check static struct error *read_descriptor(const struct input *in, void *data, size_t size,
						size_t *count)
{
	struct error *err;
	ssize_t result;

	do {
		input_is_ready(in, -1);
		if ((err = stop_check()))
			return err;
		if (in->splicer)
			result = splicer_read(in->splicer, in->fd, data, size);
		else if (in->is_stream)
			result = read(in->fd, data, size);
		else
			result = read_at(in->fd, data, size, in->origin + in->position);
	} while (result < 0 && (errno == EINTR || errno == EAGAIN));

	if (result < 0)
		return error_errno("cannot read %s", in->name);
	*count = result;
	return NULL;
}

struct error *input_check_expansion(const struct input *in, u64 size)
{
	if (size <= UNCHECKED_EXPANSION ||
	    size / MAX_EXPANSION <= (in->packed_size ? in->packed_size : in->position))
		return NULL;
	return error_new(ERROR_INPUT, "it unpacks past the limit of %d times its size",
			 MAX_EXPANSION);
}

/* Reads from the source. Damage looks like the end of the input, and is kept in in->damage. */
must_check static struct error *read_source(struct input *in, void *data, size_t size,
					    size_t *count)
{
	struct error *err = stop_check();

	if (!err && !in->damage && !(err = input_check_expansion(in, in->position)))
		err = in->source->read(in->source, data, size, count);
	in->packed_size = in->source->packed_size;
	if (!err || err->kind != ERROR_INPUT)
		return err;
	in->damage = error_at(err, NULL, in->position);
	return NULL;
}

struct error *input_read(struct input *in, void *data, size_t size, size_t *count)
{
	struct error *err;

	*count = 0;
	err = in->source ? read_source(in, data, size, count) :
			   read_descriptor(in, data, size, count);
	in->position += *count;
	return err;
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

/* Appends `consumed` and at most `size` more bytes to `spool`. If that is -1, they are dropped. */
must_check static struct error *copy_to_spool(struct input *in, struct span consumed, u64 size,
					      int spool)
{
	auto_buffer struct buffer block = { 0 };
	struct error *err = NULL;

	for (struct span bytes = consumed; !err; bytes = buffer_span(&block)) {
		if (spool >= 0 && !write_all(spool, bytes.data, bytes.size))
			return error_errno("cannot copy %s to " SPOOL_NAME, in->name);
		block.size = 0;
		err = input_read_up_to(in, &block, MIN(size, 256 * KIB));
		size -= block.size;
		if (!block.size)
			break;
	}
	return err;
}

struct error *input_spool(struct input *in, const struct buffer *consumed)
{
	const u64 position = in->position;
	auto_close int spool = -1;
	struct error *err;

	if ((err = open_spool(&spool)) ||
	    (err = copy_to_spool(in, buffer_span(consumed), UINT64_MAX, spool)))
		return err;
	close_backing(in);
	in->fd = take_fd(&spool);
	in->is_stream = false;
	in->origin = consumed->size - position;
	in->size = in->position;
	in->position = position;
	return NULL;
}

struct error *input_skip_payload(struct input *in, struct span consumed, u64 size,
				 struct payload_place *place)
{
	const u64 start = in->position - consumed.size;
	struct error *err;

	if (!in->is_stream) {
		if (place)
			*place = (struct payload_place){ in->origin + start, in->fd };
		in->position += MIN(size, in->size - MIN(in->position, in->size));
		return NULL;
	}
	if (place && in->payload_spool < 0 && (err = open_spool(&in->payload_spool)))
		return err;
	if (place)
		*place = (struct payload_place){ in->payload_spool_size, in->payload_spool, true };
	err = copy_to_spool(in, consumed, size, in->payload_spool);
	in->payload_spool_size += in->position - start;
	/* The splicer must not take later bytes at the same address for those just read. */
	if (in->splicer)
		in->splicer->mirror.size = 0;
	return err;
}
