#include "buildid/cache/tar_input.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/os/io.h"
#include "base/os/stop.h"

#define READ_SIZE (64 * KIB)

/* Adds the next bytes of the file to the `kept` bytes that are in the buffer. */
must_check static struct error *read_more(struct tar_input *input, size_t kept)
{
	struct error *err;
	ssize_t size;

	stop_or_readable(input->fd, -1);
	if ((err = stop_check()))
		return err;
	size = TEMP_FAILURE_RETRY(read(input->fd, input->raw + kept, READ_SIZE - kept));
	if (size < 0)
		return error_errno("cannot read it");
	input->nr_read += size;
	input->is_at_end = !size;
	input->step.in = (struct span){ input->raw, kept + size };
	return NULL;
}

struct error *tar_input_open(struct tar_input *input, const char *path)
{
	struct error *err;

	if ((input->fd = open(path, O_RDONLY | O_CLOEXEC)) < 0)
		return error_errno("cannot open it");
	input->raw = xzalloc(READ_SIZE);
	while (input->nr_read < CODEC_MAGIC_SIZE && !input->is_at_end)
		if ((err = read_more(input, input->nr_read)))
			return err;
	if (gzip_codec.has_magic(input->raw)) {
		input->gzip = gzip_codec.decoder_new();
		input->step.out = input->unpacked = xzalloc(READ_SIZE);
		input->step.room = READ_SIZE;
	}
	return NULL;
}

void tar_input_close(struct tar_input *input)
{
	if (input->gzip)
		gzip_codec.decoder_free(input->gzip);
	free(input->unpacked);
	free(input->raw);
	error_clear(&input->error);
	close_fd(&input->fd);
}

ssize_t tar_input_next(struct tar_input *input, const void **data)
{
	struct decoding *step = &input->step;
	const char *fault;

	do {
		if (input->error || (!step->in.size && (input->error = read_more(input, 0))))
			return -1;
		if (!input->gzip) {
			*data = step->in.data;
			decoding_advance(step, step->in.size, step->in.size);
			return (ssize_t)step->produced;
		}
		/* bsdtar pads its compressed output with zeros. */
		if (step->at_boundary && (input->is_at_end || !*step->in.data))
			return 0;
		fault = gzip_codec.decode(input->gzip, step);
		if (fault || (input->is_at_end && !step->produced))
			input->error = error_new(ERROR_INPUT, "it is damaged (gzip: %s)",
						 fault ? fault : "it is cut short");
	} while (!step->produced);
	*data = step->out;
	return (ssize_t)step->produced;
}
