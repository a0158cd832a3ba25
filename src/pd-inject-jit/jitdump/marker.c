#include "marker.h"

#include <errno.h>
#include <time.h>

#include "base/diag.h"
#include "base/os/io.h"
#include "base/text.h"
#include "reader.h"

/* perf's default clock drifts from CLOCK_MONOTONIC, by less than one part in this many. */
#define DRIFT_DIVISOR 1000
#define START_TOLERANCE_NS (2 * NSEC_PER_SEC)

/* Of two dumps, one is chosen only if it starts this many times nearer to the MMAP's time. */
#define MIN_GAP_RATIO 10

void marker_files_release(struct marker_files *candidates)
{
	for (size_t i = 0; i < candidates->count; i++)
		close_fd(&candidates->list[i].fd);
	free(candidates->list);
	*candidates = (struct marker_files){ 0 };
}

static void warn_unreadable(const struct jit_marker *marker, const char *reason)
{
	auto_free char *what = xasprintf("pid %d", marker->runtime->ns.pid);

	diag_unresolved(what, "a file that may be its jitdump cannot be read: %s", reason);
}

/* Reads a candidate's header. Warns if the read fails, but not if the file is no jitdump. */
static bool read_header(int fd, const struct jit_marker *marker, struct jitdump_header *header)
{
	if (read_jitdump_header(fd, header))
		return true;
	if (errno)
		warn_unreadable(marker, strerror(errno));
	return false;
}

/* Returns false unless the file is a dump of the marker's pid and has a record. */
static bool read_start_time(int fd, const struct jit_marker *marker, u64 *start,
			    bool *counts_cycles)
{
	u8 first[JITDUMP_PREFIX_SIZE];
	struct jitdump_header header;
	struct cursor c;
	ssize_t count;

	if (!read_header(fd, marker, &header) || header.pid != marker->named_pid)
		return false;
	count = read_at(fd, first, sizeof(first), header.size);
	if (count < 0)
		warn_unreadable(marker, strerror(errno));
	if (count != sizeof(first))
		return false;
	c = cursor_over(first, sizeof(first), header.swap);
	*start = jitdump_start_time(&header, jitdump_prefix_decode(&c).time);
	*counts_cycles = header.counts_cycles;
	return true;
}

static bool may_be_a_copy(const struct file_search *candidate, const struct jit_marker *marker,
			  clockid_t clock)
{
	const s64 started = marker->is_assumed ? MAX(marker->runtime->ns.started, 0) : 0;
	const u64 time = marker->time ? marker->time : (u64)started;
	bool counts_cycles;
	u64 start;

	if (!read_start_time(candidate->fd, marker, &start, &counts_cycles))
		return false;
	if (!time || counts_cycles || (clock != CLOCK_MONOTONIC && clock != CLOCK_PERF_DEFAULT))
		return candidate->where == FOUND_IN_USER_ROOT;
	/* If no MMAP announced the dump, accept any start during the life of its process. */
	return (marker->is_assumed && start >= time) ||
	       distance(start, time) <= START_TOLERANCE_NS + time / DRIFT_DIVISOR;
}

static bool is_listed(const struct marker_files *candidates, const struct stat *file)
{
	for (size_t i = 0; i < candidates->count; i++)
		if (candidates->list[i].status.st_dev == file->st_dev &&
		    candidates->list[i].status.st_ino == file->st_ino)
			return true;
	return false;
}

static bool has_original(const struct marker_files *candidates)
{
	return candidates->count && candidates->list[0].is_original;
}

/* Returns true if the search met any file. */
static bool add_candidates(struct marker_files *candidates, struct file_search *search,
			   const struct jit_marker *marker, struct host *host)
{
	bool saw_a_file = false;

	for (; !has_original(candidates) && file_search_next(search); saw_a_file = true) {
		struct jitdump_file file = { .status = search->status };

		file.is_original = !host_mismatch(host, marker->time) &&
				   file_search_has_inode(search, &marker->inode);
		if (file.is_original)
			marker_files_release(candidates);
		else if (is_listed(candidates, &file.status) ||
			 !may_be_a_copy(search, marker, host_capture_clock(host)))
			continue;
		file.fd = take_fd(&search->fd);
		ARRAY_APPEND(candidates->list, candidates->count, file);
	}
	return saw_a_file;
}

/* Opens the file that --dump names for the runtime, if there is one. */
static bool add_named(struct marker_files *candidates, struct named_dump *named)
{
	struct jitdump_file file = { .is_named = true };

	if (!named)
		return false;
	file.fd = fcntl(named->fd, F_DUPFD_CLOEXEC, 0);
	if (file.fd < 0 || fstat(file.fd, &file.status)) {
		diag_unresolved(named->path, "%s", strerror(errno));
		close_fd(&file.fd);
		return false;
	}
	named->was_used = true;
	ARRAY_APPEND(candidates->list, candidates->count, file);
	return true;
}

struct marker_files marker_files_find(const struct jit_marker *marker, struct jit_env *env)
{
	const struct nsinfo *ns = &marker->runtime->ns;
	auto_file_search struct file_search by_path =
		file_search_begin(&env->roots, ns->pid, marker->path);
	auto_file_search struct file_search by_name =
		file_search_begin(&env->jit_dirs, ns->pid, last_component(marker->path));
	struct marker_files found = { 0 };
	bool saw_a_file;

	if (add_named(&found, named_dumps_find(&env->named_dumps, ns->pid)))
		return found;
	by_name.only_user_roots = true;
	saw_a_file = add_candidates(&found, &by_name, marker, &env->host);
	saw_a_file |= add_candidates(&found, &by_path, marker, &env->host);
	if (found.count)
		return found;

	if (saw_a_file)
		diag_unresolved(
			marker->path,
			"no file of this name can be shown to be the dump that pid %d wrote",
			ns->pid);
	else if (by_name.failure != ENOENT)
		diag_unresolved(marker->path, "under --jit-dir: %s",
				file_search_failure(&by_name, &env->host));
	else if (ns->was_found)
		diag_unresolved(marker->path, "%s; if it has moved, use --jit-dir or --root",
				file_search_failure(&by_path, &env->host));
	else
		diag_unresolved(
			marker->path,
			"%s, and pid %d was gone when its marker arrived; to get there in time, "
			"record with --no-buffering; or say where the dump is, with --jit-dir or --root",
			file_search_failure(&by_path, &env->host), ns->pid);
	return found;
}

/*
 * Adds the files at `path` in `roots` that could be the dump which no MMAP announced. Sets
 * marker->path when the first is found.
 */
static void add_guesses(struct marker_files *candidates, struct jit_marker *marker,
			struct jit_env *env, const struct roots *roots, const char *path)
{
	auto_file_search struct file_search search =
		file_search_begin(roots, marker->runtime->ns.pid, path);

	search.only_user_roots = roots != &env->roots;
	add_candidates(candidates, &search, marker, &env->host);
	/* Most guessed paths do not exist or are closed to us, so warn only if the system fails. */
	if (search.failure == EIO || search.failure == ENOMEM)
		warn_unreadable(marker, strerror(search.failure));
	if (candidates->count && !marker->path)
		marker->path = xstrdup(path);
}

/* Adds the dumps in each --jit-dir whose names hold more than the pid. */
static void add_listed_guesses(struct marker_files *candidates, struct jit_marker *marker,
			       struct jit_env *env)
{
	struct dump_listing *listing = &env->dump_listing;

	dump_listing_update(listing, &env->jit_dirs, env->poll);
	for (size_t i = 0; i < listing->count; i++) {
		struct listed_dump *dump = &listing->list[i];

		if (dump->pid == marker->named_pid)
			add_guesses(candidates, marker, env, &(struct roots){ &dump->directory, 1 },
				    dump->name);
	}
}

struct marker_files marker_files_guess(struct jit_marker *marker, struct runtime *runtime,
				       struct jit_env *env)
{
	struct named_dump *named = named_dumps_find(&env->named_dumps, runtime->ns.pid);
	struct root own_tmp = { .fd = runtime->map.own_tmp };
	struct marker_files found = { 0 };
	struct jitdump_header header;
	char path[sizeof("/tmp/jit-2147483647.dump")];

	*marker = (struct jit_marker){
		.named_pid = nsinfo_inner_pid(&runtime->ns, &env->pid_namespaces),
		.time = runtime->since,
		.is_assumed = true,
		.runtime = runtime,
		.trailer = runtime->trailer,
	};
	if (add_named(&found, named)) {
		marker->path = xstrdup(named->path);
		if (read_header(named->fd, marker, &header))
			marker->named_pid = header.pid;
		return found;
	}

	snprintf(path, sizeof(path), "/tmp/jit-%d.dump", marker->named_pid);
	add_guesses(&found, marker, env, &env->jit_dirs, last_component(path));
	/* A runtime can fork very many children, so the slower search below is skipped for them. */
	if (found.count || runtime->parent_pid)
		return found;
	add_listed_guesses(&found, marker, env);
	/* Mono writes its dump in /tmp, and fails to map it. */
	add_guesses(&found, marker, env, &env->roots, path);
	if (own_tmp.fd >= 0)
		add_guesses(&found, marker, env, &(struct roots){ &own_tmp, 1 },
			    last_component(path));
	return found;
}

bool marker_files_need_addresses(const struct marker_files *candidates,
				 const struct jit_marker *marker)
{
	if (has_original(candidates) || (candidates->count && candidates->list[0].is_named))
		return false;
	/* In a pid namespace, check the addresses too: every container has its jit-1.dump. */
	return marker->is_assumed || candidates->count > 1 ||
	       marker->named_pid != marker->runtime->ns.pid;
}

/* Tells whether a function of the dump lies in the process's (randomized) anonymous code. */
static bool addresses_fit(int fd, const struct jit_marker *marker)
{
	struct jitdump_header header = { 0 };
	bool is_dump = read_header(fd, marker, &header);
	auto_jitdump_reader struct jitdump_reader reader =
		jitdump_reader_at(fd, &header, header.size, false);
	struct jitdump_prefix prefix;
	struct jitdump_code code;
	struct cursor body;

	while (is_dump && jitdump_reader_next(&reader, &prefix, &body))
		if (prefix.type == JIT_CODE_LOAD &&
		    jitdump_code_decode(&body, JIT_CODE_LOAD, &code) &&
		    anon_has_code(&marker->runtime->anonymous, code.address))
			return true;
	if (reader.failure)
		warn_unreadable(marker, reader.failure);
	return false;
}

struct ranked_file {
	struct jitdump_file *file;
	u64 start, gap;
};

bool marker_files_choose(struct marker_files *candidates, const struct jit_marker *marker,
			 struct jit_env *env, struct jitdump_file *chosen)
{
	const bool by_address = marker_files_need_addresses(candidates, marker);
	struct ranked_file best = { 0 }, second = { 0 };
	s64 offset = 0;
	bool clocks_agree = marker->time && (host_capture_clock(&env->host) == CLOCK_MONOTONIC ||
					     (!host_mismatch(&env->host, marker->time) &&
					      host_clock_offset(&env->host, &offset)));

	for (struct jitdump_file *file = candidates->list;
	     file < candidates->list + candidates->count; file++) {
		struct ranked_file next = { file };
		bool counts_cycles;

		if (by_address &&
		    (!read_start_time(file->fd, marker, &next.start, &counts_cycles) ||
		     !addresses_fit(file->fd, marker)))
			continue;
		next.gap = distance(next.start + offset, marker->time);
		/* A second copy of the best dump does not make the choice ambiguous. */
		if (best.file && next.start == best.start &&
		    file->status.st_size == best.file->status.st_size)
			continue;
		if (!best.file || next.gap < best.gap) {
			second = best;
			best = next;
		} else if (!second.file || next.gap < second.gap) {
			second = next;
		}
	}

	if (best.file &&
	    (!second.file || (clocks_agree && best.gap < second.gap / MIN_GAP_RATIO))) {
		*chosen = *best.file;
		best.file->fd = -1;
	} else {
		diag_unresolved(marker->path,
				best.file ?
					"several dumps fit pid %d; name its own with --dump" :
					"no dump of this name has code at the addresses of pid %d",
				marker->runtime->ns.pid);
	}
	marker_files_release(candidates);
	return chosen->fd >= 0;
}
