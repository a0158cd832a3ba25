#include "base/os/io.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/alloc.h"

void close_fd(int *fd)
{
	int saved = errno;

	if (*fd >= 0)
		close(take_fd(fd));
	errno = saved;
}

int reopen(int fd)
{
	auto_free char *path = xasprintf("/proc/self/fd/%d", fd);

	return open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
}

ssize_t read_at(int fd, void *data, size_t size, u64 offset)
{
	size_t done = 0;

	while (done < size) {
		ssize_t count = pread(fd, (u8 *)data + done, size - done, (off_t)(offset + done));

		if (count == 0)
			break;
		if (count > 0)
			done += count;
		else if (errno != EINTR)
			return -1;
	}
	return (ssize_t)done;
}

u64 size_without_holes(int fd)
{
	const int saved_errno = errno;
	off_t at = 0, hole;
	u64 total = 0;

	for (; (at = lseek(fd, at, SEEK_DATA)) >= 0 && (hole = lseek(fd, at, SEEK_HOLE)) > at;
	     at = hole)
		total += hole - at;
	if (at >= 0 || errno != ENXIO)
		total += lseek(fd, 0, SEEK_END);
	/* The last seek for data fails by design, which must not hide an earlier failure. */
	errno = saved_errno;
	return total;
}

/* Returns true if a failed write should be retried. Waits if a non-blocking `fd` is full. */
static bool may_retry(int fd)
{
	struct pollfd writable = { .fd = fd, .events = POLLOUT };

	if (errno == EAGAIN && poll(&writable, 1, -1) >= 0)
		return true;
	return errno == EINTR;
}

bool write_parts(int fd, struct iovec *parts, int count)
{
	size_t done = 0;

	for (;;) {
		ssize_t written;

		for (; count && done >= parts->iov_len; parts++, count--)
			done -= parts->iov_len;
		if (!count)
			return true;
		parts->iov_base = (u8 *)parts->iov_base + done;
		parts->iov_len -= done;

		written = writev(fd, parts, count);
		if (written < 0 && !may_retry(fd))
			return false;
		done = MAX(written, 0);
	}
}

bool write_all(int fd, const void *data, size_t size)
{
	struct iovec part = { (void *)data, size };

	return write_parts(fd, &part, 1);
}

bool write_at(int fd, const void *data, size_t size, u64 offset)
{
	for (size_t done = 0; done < size;) {
		ssize_t count =
			pwrite(fd, (const u8 *)data + done, size - done, (off_t)(offset + done));

		if (count >= 0)
			done += count;
		else if (errno != EINTR)
			return false;
	}
	return true;
}

bool copy_range(int to, u64 to_offset, int from, u64 from_offset, u64 size)
{
	const off_t end = (off_t)(from_offset + size);
	off_t at = (off_t)from_offset;

	while ((at = lseek(from, at, SEEK_DATA)) >= 0 && at < end) {
		const off_t hole = lseek(from, at, SEEK_HOLE);
		const ssize_t count =
			lseek(to, (off_t)(at - from_offset + to_offset), SEEK_SET) < 0 ?
				-1 :
				sendfile(to, from, &at, MIN(hole, end) - at);

		if (count < 0 && errno != EINTR)
			return false;
		if (count == 0)
			break;
	}
	return at >= 0 || errno == ENXIO;
}

const char *temporary_directory(void)
{
	const char *chosen = getenv("TMPDIR");

	return chosen && *chosen ? chosen : "/tmp";
}

struct error *open_spool(int *fd)
{
	const char *directory = temporary_directory();
	auto_free char *path = xasprintf("%s/pd-spool.XXXXXX", directory);

	*fd = mkostemp(path, O_CLOEXEC);
	if (*fd < 0)
		return error_errno("cannot create a temporary file in %s (set TMPDIR "
				   "to use another directory)",
				   directory);
	unlink(path);
	return NULL;
}

int open_in_memory(const void *data, size_t size, mode_t mode)
{
	auto_close int fd = memfd_create(MEMORY_FILE_NAME, MFD_CLOEXEC);

	return fd >= 0 && !fchmod(fd, mode) && write_at(fd, data, size, 0) ? take_fd(&fd) : -1;
}

void widen_pipe(int fd)
{
	fcntl(fd, F_SETPIPE_SZ, (int)MIB);
}

u64 raise_file_limit(void)
{
	struct rlimit limit = { 0 };

	getrlimit(RLIMIT_NOFILE, &limit);
	limit.rlim_cur = limit.rlim_max;
	setrlimit(RLIMIT_NOFILE, &limit);
	return limit.rlim_cur;
}

void reserve_standard_descriptors(void)
{
	for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
		if (fcntl(fd, F_GETFD) < 0)
			open("/dev/null", fd == STDIN_FILENO ? O_WRONLY : O_RDONLY);
}
