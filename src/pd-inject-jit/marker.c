#include "marker.h"

#include <time.h>

#include "base/diag.h"
#include "base/io.h"
#include "base/text.h"
#include "jitdump.h"

/* perf's default clock drifts from CLOCK_MONOTONIC, by less than one part in this many. */
#define DRIFT_DIVISOR 1000
#define BIRTH_SLACK_NS (2 * NSEC_PER_SEC)

struct shortlist {
	struct dump_file best;
	bool saw_a_file, ambiguous;
};

/* Could the candidate be a copy of the dump? Then its pid and its times must fit. */
static bool fits(const struct search *candidate, const struct marker *marker, clockid_t clock)
{
	bool comparable = clock == CLOCK_MONOTONIC || clock == CLOCK_PERF_DEFAULT;
	u8 head[JITDUMP_HEADER_SIZE], first[JITDUMP_PREFIX_SIZE];
	struct jitdump_header header;
	struct cursor c;
	u64 birth;

	/* In a pid namespace a pid is no evidence: every container has its jit-1.dump. */
	if (marker->pid != marker->inner_pid ||
	    read_at(candidate->fd, head, sizeof(head), 0) != sizeof(head) ||
	    !jitdump_header_decode(head, &header) || header.pid != marker->pid ||
	    read_at(candidate->fd, first, sizeof(first), header.size) != sizeof(first))
		return false;
	if (!marker->time || !comparable)
		return candidate->vouched;

	c = cursor_over(first, sizeof(first), header.swap);
	birth = jitdump_birth(&header, jitdump_prefix_decode(&c).time);
	return distance(birth, marker->time) <= BIRTH_SLACK_NS + marker->time / DRIFT_DIVISOR;
}

static void consider_all(struct search *search, const struct marker *marker, struct host *host,
			 struct shortlist *list)
{
	struct dump_file *best = &list->best;

	while (!best->is_original && search_next(search)) {
		bool is_original = !host_objection(host, marker->time) &&
				   search_has_inode(search, &marker->inode);

		list->saw_a_file = true;
		if (!is_original && !fits(search, marker, host_capture_clock(host)))
			continue;
		if (best->fd >= 0 && !is_original) {
			/* Copies of one dump are as long as each other. */
			list->ambiguous |= search->status.st_size != best->status.st_size;
			continue;
		}
		close_fd(&best->fd);
		*best = (struct dump_file){ take_fd(&search->fd), search->status, is_original };
	}
}

bool marker_open_dump(const struct marker *marker, const struct dump_places *places,
		      struct host *host, struct dump_file *file)
{
	auto_search struct search by_path = search_begin(&places->roots, marker->pid, marker->path);
	auto_search struct search by_name =
		search_begin(&places->jit_dirs, marker->pid, last_component(marker->path));
	struct shortlist list = { .best.fd = -1 };

	by_name.only_vouched = true;
	consider_all(&by_name, marker, host, &list);
	consider_all(&by_path, marker, host, &list);
	*file = list.best;
	if (file->is_original || (file->fd >= 0 && !list.ambiguous))
		return true;

	close_fd(&file->fd);
	if (list.ambiguous)
		diag_unresolved(marker->path, "several different dumps fit pid %d; keep one",
				marker->pid);
	else if (list.saw_a_file)
		diag_unresolved(
			marker->path,
			"no file of this name can be shown to be the dump that pid %d wrote",
			marker->pid);
	else
		diag_unresolved(marker->path,
				"%s; if it has moved, use --jit-dir or --root; if it went with its "
				"container, record with --no-buffering",
				search_failure(&by_path));
	return false;
}
