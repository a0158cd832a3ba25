#include "perf_map_fallback.h"

#include "base/diag.h"
#include "base/os/clock.h"

/* A file's time lags by up to a tick. */
#define FILE_TIME_SLACK_NS (20 * NSEC_PER_MSEC)

struct map_owner {
	pid_t pid;
	const struct perf_map *map;
	UT_hash_handle hh;
};

void map_filler_release(struct map_filler *filler)
{
	HASH_RELEASE(filler->owners, free);
}

static struct map_owner *find_map_owner(const struct map_filler *filler, pid_t pid)
{
	struct map_owner *owner;

	HASH_FIND_INT(filler->owners, &pid, owner);
	return owner;
}

void map_filler_forget(struct map_filler *filler, pid_t pid)
{
	struct map_owner *owner = find_map_owner(filler, pid);

	if (owner)
		HASH_DEL(filler->owners, owner);
	free(owner);
}

struct gap_check {
	const struct mapping *entry;
	bool is_free;
};

/* Under --max-delay a map is read as it grows, and a later line replaces an earlier one. */
static void note_obstacle(void *context, const struct mapping *there)
{
	struct gap_check *check = context;
	const struct mapping *entry = check->entry;
	bool is_earlier_line = entry->is_doubtful && there->object && !there->since &&
			       there->object != entry->object;

	check->is_free &= there->kind == MAPPING_ANONYMOUS || is_earlier_line;
}

static bool is_free_for(const struct process *process, const struct mapping *entry)
{
	struct gap_check check = { entry,
				   maps_find_overlap(process->maps, entry->start, entry->end) };

	maps_visit(process->maps, entry->start, entry->end, note_obstacle, &check);
	return check.is_free;
}

void map_filler_fill(struct map_filler *filler, struct change change)
{
	struct mapper *mapper = filler->mapper;
	const struct process *process = machine_find(&mapper->machine, change.pid);
	const struct map_owner *owner = find_map_owner(filler, change.pid);

	if (!process || !owner)
		return;
	mapper_collect(mapper, owner->map->entries, change.mapping.start, change.mapping.end);
	for (size_t i = 0; i < mapper->nr_pieces; i++) {
		change.mapping = mapper->pieces[i];
		filler->nr_placed +=
			is_free_for(process, &change.mapping) && mapper_inject(mapper, &change);
	}
}

static bool map_is_stale(struct host *host, const struct runtime *runtime,
			 const struct process *process)
{
	s64 born = process->since ? (s64)process->since : runtime->ns.started;

	return born && !host_mismatch(host, process->since) &&
	       host_capture_time(host, CLOCK_REALTIME, timespec_ns(runtime->map.status.st_mtim)) <
		       born - FILE_TIME_SLACK_NS;
}

void map_filler_adopt(struct map_filler *filler, struct host *host, const struct runtime *runtime,
		      u64 time)
{
	const pid_t pid = runtime->ns.pid;
	const struct process *process = machine_find(&filler->mapper->machine, pid);
	const struct change everything = { time, CHANGE_MAP, .pid = pid, .tid = pid,
					   .mapping.end = UINT64_MAX };
	struct map_owner *owner;

	if (!process || process->since > runtime->newest_evidence)
		return;
	if (map_is_stale(host, runtime, process)) {
		diag_verbose("%s is older than pid %d, and is ignored", runtime->map.path, pid);
		return;
	}
	map_filler_forget(filler, pid);
	owner = xmemdup(&(struct map_owner){ pid, &runtime->map }, sizeof(*owner));
	HASH_ADD_INT(filler->owners, pid, owner);
	map_filler_fill(filler, everything);
}
