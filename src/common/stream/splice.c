#include "stream/splice.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/os/io.h"

/* The pipe has room for a batch that starts in the middle of a page. */
#define PIPE_SIZE ((int)(512 * KIB))

/* Fewer bytes are as cheap to copy, and would leave the output pipe's pages half empty. */
#define MIN_SPLICE_SIZE (16 * KIB)

static bool is_pipe(int fd)
{
	struct stat status;

	return !fstat(fd, &status) && S_ISFIFO(status.st_mode);
}

struct splicer *splicer_new(int from, int to)
{
	struct splicer *splicer;

	if (!is_pipe(from) || !is_pipe(to))
		return NULL;
	splicer = xzalloc(sizeof(*splicer));
	*splicer = (struct splicer){ { -1, -1 }, open("/dev/null", O_WRONLY | O_CLOEXEC) };
	if (splicer->dev_null >= 0 && !pipe2(splicer->pipe, O_CLOEXEC) &&
	    fcntl(splicer->pipe[1], F_SETPIPE_SZ, PIPE_SIZE) >= 0)
		return splicer;
	splicer_free(splicer);
	return NULL;
}

void splicer_free(struct splicer *splicer)
{
	if (!splicer)
		return;
	close_fd(&splicer->pipe[0]);
	close_fd(&splicer->pipe[1]);
	close_fd(&splicer->dev_null);
	free(splicer);
}

/* Splices up to `size` bytes from our pipe to `fd`, and returns how many it moved. */
static size_t move(struct splicer *splicer, int fd, size_t size)
{
	size_t done = 0;
	ssize_t count;

	while (done < size &&
	       (count = splice(splicer->pipe[0], NULL, fd, NULL, size - done, 0)) > 0)
		done += count;
	splicer->held -= done;
	splicer->mirror = span_after(splicer->mirror, MIN(done, splicer->mirror.size));
	return done;
}

ssize_t splicer_read(struct splicer *splicer, int fd, void *data, size_t size)
{
	ssize_t teed = 0, count;

	splicer->mirror.size = 0;
	move(splicer, splicer->dev_null, splicer->held);
	if (!splicer->held && (teed = tee(fd, splicer->pipe[1], size, SPLICE_F_NONBLOCK)) > 0)
		splicer->held = size = teed;
	count = read(fd, data, size);
	if (teed > 0 && count > 0)
		splicer->mirror = (struct span){ data, count };
	return count;
}

struct span splicer_find(const struct splicer *splicer, struct span bytes)
{
	const uintptr_t start = (uintptr_t)bytes.data, mirror = (uintptr_t)splicer->mirror.data;
	const uintptr_t from = MAX(start, mirror);
	const uintptr_t to = MIN(start + bytes.size, mirror + splicer->mirror.size);

	if (from + MIN_SPLICE_SIZE > to)
		return (struct span){ 0 };
	return (struct span){ bytes.data + (from - start), to - from };
}

size_t splicer_send(struct splicer *splicer, int fd, struct span found)
{
	const size_t skipped = found.data - splicer->mirror.data;

	return move(splicer, splicer->dev_null, skipped) == skipped ?
		       move(splicer, fd, found.size) :
		       0;
}
