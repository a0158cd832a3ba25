#include "host/nsinfo.h"

#include "base/os/clock.h"
#include "base/os/io.h"

/* The pid namespace's place among a NAMESPACES record's (device, inode) pairs. */
#define PID_NAMESPACE_INDEX 3

struct pid_namespace {
	u64 inode, nr_records;
	pid_t first_pid; /* The earliest process seen in the namespace. */
	u64 first_time;
	UT_hash_handle hh;
};

void pid_namespaces_note(struct pid_namespaces *namespaces, const struct record *rec)
{
	struct cursor c = record_body(rec);
	pid_t pid = (pid_t)cursor_u32(&c);
	struct pid_namespace *known;
	u64 inode;

	cursor_u32(&c); /* Skip the tid. */
	if (cursor_u64(&c) <= PID_NAMESPACE_INDEX)
		return;
	cursor_array(&c, 2 * PID_NAMESPACE_INDEX + 1, sizeof(u64));
	inode = cursor_u64(&c);

	known = HASH_FINDNEW(namespaces->by_inode, inode, &inode, sizeof(inode));
	if (!known->nr_records++ || rec->time < known->first_time) {
		known->first_pid = pid;
		known->first_time = rec->time;
	}
}

void pid_namespaces_release(struct pid_namespaces *namespaces)
{
	HASH_RELEASE(namespaces->by_inode, free);
}

struct nsinfo nsinfo_find(struct host *host, pid_t pid, u64 time)
{
	struct nsinfo ns = { .pid = pid };
	struct proc_status status;

	if (!host_find_process(host, pid, time, &status))
		return ns;
	ns.inner_pid = proc_inner_pid(pid);
	ns.started = host_capture_time(host, CLOCK_BOOTTIME, status.started);
	/* A zombie has left its namespaces. */
	ns.was_found = proc_clock_shift(pid, &ns.clock_shift) && !status.leader_has_exited;
	return ns;
}

pid_t nsinfo_inner_pid(const struct nsinfo *ns, const struct pid_namespaces *namespaces)
{
	if (ns->inner_pid)
		return ns->inner_pid;
	/* A namespace that appears during the recording starts with its pid 1. */
	for (const struct pid_namespace *known = namespaces->by_inode; known;
	     known = known->hh.next)
		if (known->first_pid == ns->pid && known->first_time &&
		    known != namespaces->by_inode)
			return 1;
	return ns->pid;
}

int nsinfo_open_directory(const struct nsinfo *ns, const char *path)
{
	auto_close int root = ns->was_found ? open_process_root(ns->pid) : -1;

	return root < 0 ? -1 : resolve_in_root(root, path);
}
