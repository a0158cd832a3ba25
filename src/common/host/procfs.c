#include "host/procfs.h"

#include <stdio.h>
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
	s64 ticks;

	if (!file || !fread(text, 1, sizeof(text) - 1, file))
		return false;
	/* The comm may hold anything, parentheses too. Fields 3, 20 and 22 are wanted. */
	after_comm = strrchr(text, ')');
	if (!after_comm ||
	    sscanf(after_comm,
		   ") %c %*s %*s %*s %*s %*s %*s %*s %*s %*s %*s %*s %*s %*s %*s %*s %*s %ld %*s %" SCNd64,
		   &state, &status->nr_threads, &ticks) != 3)
		return false;
	status->leader_has_exited = state == 'Z' || state == 'X';
	status->started = ticks * (NSEC_PER_SEC / sysconf(_SC_CLK_TCK));
	return true;
}

bool proc_find_mapping(pid_t pid, u64 start, struct inode *inode)
{
	auto_fclose FILE *file = open_proc(pid, "maps");
	u64 address;

	*inode = (struct inode){ 0 };
	while (file &&
	       fscanf(file, "%" SCNx64 "-%*x %*s %*x %" SCNx32 ":%" SCNx32 " %" SCNu64 "%*[^\n]",
		      &address, &inode->major, &inode->minor, &inode->number) == 4)
		if (address >= start)
			return address == start;
	return false;
}

bool proc_clock_shift(pid_t pid, s64 *shift)
{
	auto_fclose FILE *file = open_proc(pid, "timens_offsets");
	s64 seconds = 0, nanoseconds = 0;
	/* A kernel without time namespaces has no such file. */
	bool is_known =
		!file || fscanf(file, "%*s %" SCNd64 " %" SCNd64, &seconds, &nanoseconds) == 2;

	*shift = seconds * NSEC_PER_SEC + nanoseconds;
	return is_known;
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
