#include "host/procfs.h"

#include <pthread.h>
#include <stdio.h>
#include <time.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/os/io.h"
#include "base/text.h"

static FILE *open_proc(pid_t pid, const char *name)
{
	auto_free char *path =
		pid ? xasprintf("/proc/%d/%s", pid, name) : xasprintf("/proc/self/%s", name);

	return fopen(path, "re");
}

bool proc_read_status(pid_t pid, struct proc_status *status)
{
	auto_fclose FILE *file = pid > 0 ? open_proc(pid, "stat") : NULL;
	char text[1024] = "", state;
	const char *after_comm;
	u64 ticks;

	if (!file || !fread(text, 1, sizeof(text) - 1, file))
		return false;
	/* The comm may hold anything, parentheses too. Fields 3, 20 and 22 are wanted. */
	after_comm = strrchr(text, ')');
	if (!after_comm ||
	    sscanf(after_comm,
		   ") %c %*s %*s %*s %*s %*s %*s %*s %*s %*s %*s %*s %*s %*s %*s %*s %*s %ld %*s %" SCNu64,
		   &state, &status->nr_threads, &ticks) != 3)
		return false;
	status->leader_has_exited = state == 'Z' || state == 'X';
	/* In a time namespace the start may be negative, which the kernel prints as unsigned. */
	status->started = (s64)(ticks * (NSEC_PER_SEC / sysconf(_SC_CLK_TCK)));
	return true;
}

/* Finds the first mapping that ends after `address` and whose line ends with `name`. */
static bool find_mapping(pid_t pid, u64 address, const char *name, struct proc_mapping *mapping)
{
	auto_fclose FILE *file = open_proc(pid, "maps");
	struct inode *inode = &mapping->inode;
	auto_free char *line = NULL;
	size_t capacity = 0;

	*mapping = (struct proc_mapping){ 0 };
	while (file && getline(&line, &capacity, file) > 0)
		if (sscanf(line, "%" SCNx64 "-%" SCNx64 " %*s %*x %" SCNx32 ":%" SCNx32 " %" SCNu64,
			   &mapping->start, &mapping->end, &inode->major, &inode->minor,
			   &inode->number) == 5 &&
		    mapping->end > address && ends_with(line, name))
			return true;
	return false;
}

bool proc_find_mapping(pid_t pid, u64 address, struct proc_mapping *mapping)
{
	return find_mapping(pid, address, "", mapping) && mapping->start <= address;
}

bool proc_find_vdso(pid_t pid, struct proc_mapping *mapping)
{
	return find_mapping(pid, 0, " " VDSO_PATH "\n", mapping);
}

/* Reads the shifts of CLOCK_MONOTONIC and CLOCK_BOOTTIME, which the file has in that order. */
static bool read_clock_shifts(pid_t pid, s64 shifts[2])
{
	auto_fclose FILE *file = open_proc(pid, "timens_offsets");
	s64 seconds, nanoseconds;

	/* A kernel without time namespaces has no such file. */
	shifts[0] = shifts[1] = 0;
	for (int i = 0; file && i < 2; i++) {
		if (fscanf(file, "%*s %" SCNd64 " %" SCNd64, &seconds, &nanoseconds) != 2)
			return false;
		shifts[i] = seconds * NSEC_PER_SEC + nanoseconds;
	}
	return true;
}

bool proc_clock_shift(pid_t pid, s64 *shift)
{
	s64 shifts[2];
	const bool is_known = read_clock_shifts(pid, shifts);

	*shift = shifts[0];
	return is_known;
}

static s64 own_shifts[2];

static void read_own_shifts(void)
{
	read_clock_shifts(0, own_shifts);
}

s64 proc_own_clock_shift(clockid_t clock)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;

	pthread_once(&once, read_own_shifts);
	if (clock == CLOCK_MONOTONIC || clock == CLOCK_MONOTONIC_RAW)
		return own_shifts[0];
	return clock == CLOCK_BOOTTIME ? own_shifts[1] : 0;
}

pid_t proc_inner_pid(pid_t pid)
{
	auto_fclose FILE *file = open_proc(pid, "status");
	auto_free char *line = NULL;
	size_t capacity = 0;

	while (file && getline(&line, &capacity, file) > 0)
		if (starts_with(line, "NSpid:\t"))
			return (pid_t)strtol(strrchr(line, '\t'), NULL, 10);
	return 0;
}
