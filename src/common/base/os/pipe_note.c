#include "base/os/pipe_note.h"

#include <linux/magic.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "base/hash.h"
#include "base/os/clock.h"

/* The seconds hold a few causes, and the nanoseconds a hash of the stderr that they went to. */
#define MAX_CAUSES 3
#define CAUSE_BITS 21
#define CAUSE_MASK ((1U << CAUSE_BITS) - 1)

static u64 own_causes;

/* A named FIFO is a file of the user's, so its time is left alone. */
static bool is_anonymous_pipe(int fd)
{
	struct statfs filesystem;

	return !fstatfs(fd, &filesystem) && filesystem.f_type == PIPEFS_MAGIC;
}

static long hash_stderr(void)
{
	struct stat status = { 0 };
	u64 identity[2];

	fstat(STDERR_FILENO, &status);
	identity[0] = status.st_dev;
	identity[1] = status.st_ino;
	return (long)(hash_bytes(identity, sizeof(identity)) % NSEC_PER_SEC);
}

static u64 received_causes(void)
{
	struct stat status;

	if (!is_anonymous_pipe(STDIN_FILENO) || fstat(STDIN_FILENO, &status) ||
	    status.st_mtim.tv_nsec != hash_stderr())
		return 0;
	return status.st_mtim.tv_sec;
}

/* Zero is an empty place. */
static u64 shorten(u32 cause)
{
	return MAX(cause & CAUSE_MASK, 1U);
}

static bool has(u64 causes, u32 cause)
{
	for (; causes; causes >>= CAUSE_BITS)
		if ((causes & CAUSE_MASK) == shorten(cause))
			return true;
	return false;
}

bool pipe_note_has(u32 cause)
{
	return has(received_causes(), cause);
}

void pipe_note_add(u32 cause)
{
	if (!has(own_causes, cause) && !(own_causes >> (MAX_CAUSES - 1) * CAUSE_BITS))
		own_causes = own_causes << CAUSE_BITS | shorten(cause);
}

void pipe_note_send(void)
{
	struct timespec times[2] = { { .tv_nsec = UTIME_OMIT } };

	for (u64 earlier = received_causes(); earlier; earlier >>= CAUSE_BITS)
		pipe_note_add(earlier & CAUSE_MASK);
	if (!own_causes || !is_anonymous_pipe(STDOUT_FILENO))
		return;
	times[1] = (struct timespec){ (time_t)own_causes, hash_stderr() };
	futimens(STDOUT_FILENO, times);
}
