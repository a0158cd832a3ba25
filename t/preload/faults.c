/*
 * Preloaded into a tool, makes the system fail it. FAULT says how, and FAULT_AT at
 * which call of that kind, counting from 1. The file "fault.struck" tells that it did.
 *
 *	allocate	an allocation fails
 *	write		the disk is full for a call that writes or names a file
 *	read		a read fails
 *	splice		a tee or a splice fails
 *	kill		SIGKILL comes at such a call, in the middle if it is a write
 *	shrink, swap	before a read, FAULT_FILE is halved, or replaced by "impostor"
 *	stutter		every read and write is interrupted or short
 *	no-openat2	the kernel does not have it
 *	stop-clock	CLOCK_MONOTONIC stands still
 */
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <time.h>
#include <unistd.h>

#include "base/types.h"

#define REAL(function) ((__typeof__(function) *)dlsym(RTLD_NEXT, #function))

static const char *fault = "";
static long calls_left;

static void leave_mark(void)
{
	close(creat("fault.struck", 0644));
}

static bool strikes(const char *kind)
{
	if (strcmp(fault, kind) != 0 || __atomic_sub_fetch(&calls_left, 1, __ATOMIC_RELAXED))
		return false;
	leave_mark();
	return true;
}

static void remove_openat2(void)
{
	struct sock_filter rules[] = {
		BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
		BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_openat2, 0, 1),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | ENOSYS),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
	};

	if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) ||
	    prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER,
		  &(struct sock_fprog){ ARRAY_SIZE(rules), rules }))
		abort();
	leave_mark();
}

__attribute__((constructor)) static void read_orders(void)
{
	const char *kind = getenv("FAULT"), *at = getenv("FAULT_AT");

	calls_left = at ? strtol(at, NULL, 10) : 0;
	fault = kind ? kind : "";
	if (!strcmp(fault, "no-openat2"))
		remove_openat2();
}

static bool fail_with(int number)
{
	errno = number;
	return true;
}

/* Interrupts one call in three, and shortens the others. */
static bool stutters(size_t *size)
{
	static _Thread_local unsigned int calls;

	if (strcmp(fault, "stutter") != 0)
		return false;
	if (!calls)
		leave_mark();
	*size = MIN(*size, 1 + calls % 61);
	return ++calls % 3 == 0 && fail_with(EINTR);
}

static bool read_fails(size_t *size)
{
	const char *victim = getenv("FAULT_FILE");
	struct stat status;

	if (victim && strikes("shrink") &&
	    (stat(victim, &status) || truncate(victim, status.st_size / 2)))
		abort();
	if (victim && strikes("swap") && REAL(rename)("impostor", victim))
		abort();
	return strikes("read") ? fail_with(EIO) : stutters(size);
}

static bool change_fails(void)
{
	if (strikes("kill"))
		raise(SIGKILL);
	return strikes("write") && fail_with(ENOSPC);
}

static bool write_fails(size_t *size)
{
	/* The call for the other half is then the next. */
	if (!strcmp(fault, "kill") && __atomic_load_n(&calls_left, __ATOMIC_RELAXED) == 2)
		*size -= *size / 2;
	return change_fails() || stutters(size);
}

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)
ssize_t read(int fd, void *data, size_t size)
{
	return read_fails(&size) ? -1 : REAL(read)(fd, data, size);
}

ssize_t pread64(int fd, void *data, size_t size, off64_t offset)
{
	return read_fails(&size) ? -1 : REAL(pread64)(fd, data, size, offset);
}

ssize_t pwrite64(int fd, const void *data, size_t size, off64_t offset)
{
	return write_fails(&size) ? -1 : REAL(pwrite64)(fd, data, size, offset);
}

ssize_t writev(int fd, const struct iovec *parts, int count)
{
	struct iovec first = parts[0];

	return write_fails(&first.iov_len) ? -1 : REAL(writev)(fd, &first, 1);
}

ssize_t tee(int from, int to, size_t size, unsigned int flags)
{
	return strikes("splice") && fail_with(ENOSYS) ? -1 : REAL(tee)(from, to, size, flags);
}

ssize_t splice(int from, off64_t *from_offset, int to, off64_t *to_offset, size_t size,
	       unsigned int flags)
{
	/* Cut short, so that a failure also comes in the middle of a run. */
	return strikes("splice") && fail_with(ENOSYS) ?
		       -1 :
		       REAL(splice)(from, from_offset, to, to_offset, MIN(size, 100000), flags);
}

ssize_t sendfile64(int to, int from, off64_t *offset, size_t size)
{
	return read_fails(&size) || write_fails(&size) ? -1 :
							 REAL(sendfile64)(to, from, offset, size);
}

int ftruncate64(int fd, off64_t size)
{
	return change_fails() ? -1 : REAL(ftruncate64)(fd, size);
}

int mkdir(const char *path, mode_t mode)
{
	return change_fails() ? -1 : REAL(mkdir)(path, mode);
}

int symlink(const char *target, const char *path)
{
	return change_fails() ? -1 : REAL(symlink)(target, path);
}

int rename(const char *old, const char *new)
{
	return change_fails() ? -1 : REAL(rename)(old, new);
}

int clock_gettime(clockid_t clock, struct timespec *time)
{
	if (clock != CLOCK_MONOTONIC || strcmp(fault, "stop-clock") != 0)
		return (int)syscall(SYS_clock_gettime, clock, time);
	*time = (struct timespec){ .tv_sec = 1 };
	return 0;
}

/* ASan has an allocator of its own. dlsym() allocates, so these go by glibc's other names. */
#ifndef __SANITIZE_ADDRESS__
// NOLINTBEGIN(bugprone-reserved-identifier)
void *__libc_malloc(size_t size);
void *__libc_calloc(size_t count, size_t size);
void *__libc_realloc(void *old, size_t size);
void *__libc_memalign(size_t alignment, size_t size);
// NOLINTEND(bugprone-reserved-identifier)

static bool allocation_fails(void)
{
	return strikes("allocate") && fail_with(ENOMEM);
}

void *malloc(size_t size)
{
	return allocation_fails() ? NULL : __libc_malloc(size);
}

void *calloc(size_t count, size_t size)
{
	return allocation_fails() ? NULL : __libc_calloc(count, size);
}

void *aligned_alloc(size_t alignment, size_t size)
{
	return allocation_fails() ? NULL : __libc_memalign(alignment, size);
}

void *realloc(void *old, size_t size)
{
	return allocation_fails() ? NULL : __libc_realloc(old, size);
}
#endif
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
