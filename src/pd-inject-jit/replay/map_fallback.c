#include "map_fallback.h"

#include "base/diag.h"

struct perf_map_user {
	pid_t pid;
	const struct perf_map *map;
	UT_hash_handle hh;
};

void fallback_release(struct map_fallback *fallback)
{
	HASH_RELEASE(fallback->users, free);
}

static struct perf_map_user *find_user(const struct map_fallback *fallback, pid_t pid)
{
	struct perf_map_user *user;

	HASH_FIND_INT(fallback->users, &pid, user);
	return user;
}

bool fallback_uses(const struct map_fallback *fallback, const struct runtime *runtime)
{
	const struct perf_map_user *user = find_user(fallback, runtime->ns.pid);

	return user && user->map == &runtime->map;
}

void fallback_stop(struct map_fallback *fallback, pid_t pid)
{
	struct perf_map_user *user = find_user(fallback, pid);

	if (user)
		HASH_DEL(fallback->users, user);
	free(user);
}

struct gap_check {
	const struct mapping *entry;
	bool is_free;
};

/*
 * Clears `is_free` unless `existing` is anonymous memory or another perf map entry. Such an entry
 * can be replaced: it is from the parent's map, or from earlier in a map that is still growing.
 */
static void note_obstacle(void *context, const struct mapping *existing)
{
	struct gap_check *check = context;
	const struct jit_function *old = existing->object;
	const bool is_earlier_line =
		old && old->source && old->source->entries && old != check->entry->object;

	check->is_free &= existing->kind == MAPPING_ANONYMOUS || is_earlier_line;
}

static bool is_free_for(const struct process *process, const struct mapping *entry)
{
	struct gap_check check = { entry,
				   maps_find_overlap(process->maps, entry->start, entry->end) };

	maps_visit(process->maps, entry->start, entry->end, note_obstacle, &check);
	return check.is_free;
}

static void fill(struct map_fallback *fallback, const struct maps *entries, struct change change)
{
	struct jit_machine *jit = fallback->jit;
	const struct process *process = machine_find(&jit->machine, change.pid);

	if (!process)
		return;
	jit_machine_collect(jit, entries, change.mapping.start, change.mapping.end);
	for (size_t i = 0; i < jit->nr_collected; i++) {
		change.mapping = jit->collected[i];
		fallback->nr_injected +=
			is_free_for(process, &change.mapping) && jit_machine_place(jit, &change);
	}
}

void fallback_fill(struct map_fallback *fallback, struct change change)
{
	const struct perf_map_user *user = find_user(fallback, change.pid);

	if (user)
		fill(fallback, user->map->entries, change);
}

/* Injects the functions that a map lists in shared memory into the other processes there. */
static void fill_sharers(struct map_fallback *fallback, const struct maps *entries,
			 struct change change)
{
	struct jit_machine *jit = fallback->jit;
	struct shared_code *shared = fallback->shared;
	const pid_t pid = change.pid;

	if (!machine_find(&shared->machine, pid))
		return;
	jit_machine_collect(jit, entries, 0, UINT64_MAX);
	for (size_t i = 0; i < jit->nr_collected; i++) {
		change.mapping = jit->collected[i];
		shared_code_find(shared, pid, change.mapping.start);
		for (size_t j = 0; j < shared->nr_sharers; j++) {
			const struct process *process =
				machine_find(&jit->machine, shared->sharers[j]);

			change.pid = change.tid = shared->sharers[j];
			if (process && is_free_for(process, &change.mapping))
				fallback->nr_injected += jit_machine_place(jit, &change);
		}
	}
}

static bool map_is_stale(struct host *host, const struct runtime *runtime,
			 const struct process *process)
{
	s64 started = process->since ? (s64)process->since : runtime->ns.started;

	return started && !host_mismatch(host, process->since) &&
	       perf_map_predates(&runtime->map, host, started);
}

void fallback_start(struct map_fallback *fallback, struct host *host, struct runtime *runtime,
		    u64 time)
{
	const pid_t pid = runtime->ns.pid;
	const struct process *process = machine_find(&fallback->jit->machine, pid);
	const struct change everything = { time, CHANGE_MAP, .pid = pid, .tid = pid,
					   .mapping.end = UINT64_MAX };
	struct perf_map *map = &runtime->map;
	const struct maps *entries = fallback_uses(fallback, runtime) ? map->fresh : map->entries;
	struct perf_map_user *user;

	if (!process || process->since > runtime->last_seen)
		return;
	if (map_is_stale(host, runtime, process)) {
		diag_verbose("%s is older than pid %d, and is ignored", runtime->map.path, pid);
		return;
	}
	fallback_stop(fallback, pid);
	user = xmemdup(&(struct perf_map_user){ pid, &runtime->map }, sizeof(*user));
	HASH_ADD_INT(fallback->users, pid, user);
	fill(fallback, entries, everything);
	fill_sharers(fallback, entries, everything);
	maps_release(&map->fresh);
	map->was_applied = true;
}
