#include "buildid/cache/cache_lock.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/file.h>
#include <time.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/os/io.h"

/* A lease is backdated this much, as an earlier filter might have written JIT images already. */
#define LEASE_LEAD_SECONDS 60

static int open_cache_directory(const struct cache *cache)
{
	return open(cache->path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
}

/* A lease is a read lock on a range of bytes, in which byte N stands for second N. */
void cache_lease_start(const struct cache *cache)
{
	struct flock from_now_on = { .l_type = F_RDLCK,
				     .l_start = time(NULL) - LEASE_LEAD_SECONDS };

	if (cache->lease && cache->lease->fd < 0 &&
	    (cache->lease->fd = open_cache_directory(cache)) >= 0)
		fcntl(cache->lease->fd, F_OFD_SETLK, &from_now_on);
}

void cache_lease_end(const struct cache *cache)
{
	if (cache->lease)
		close_fd(&cache->lease->fd);
}

int cache_lock_images(const struct cache *cache, int operation)
{
	const int fd = open_cache_directory(cache);

	if (fd >= 0)
		TEMP_FAILURE_RETRY(flock(fd, operation));
	return fd;
}

/* The lock is on .build-id/xx, which must exist. */
int cache_lock_binary(const struct cache *cache, const struct build_id *id)
{
	auto_free char *links =
		xasprintf("%s/" CACHE_LINKS "/%.2s", cache->path, build_id_hex(id).text);
	const int fd = open(links, O_RDONLY | O_DIRECTORY | O_CLOEXEC);

	if (fd >= 0)
		TEMP_FAILURE_RETRY(flock(fd, LOCK_EX));
	return fd;
}

bool cache_is_leased(int lock, time_t written)
{
	struct flock second = { .l_type = F_WRLCK, .l_start = written, .l_len = 1 };

	return !fcntl(lock, F_OFD_GETLK, &second) && second.l_type != F_UNLCK;
}
