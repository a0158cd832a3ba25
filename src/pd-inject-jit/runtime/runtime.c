#include "runtime.h"

#include "base/os/clock.h"

struct runtime *runtime_new(struct jit_env *env, const struct record *rec, pid_t pid)
{
	struct runtime *runtime = xzalloc(sizeof(*runtime));

	runtime->ns = nsinfo_find(&env->host, pid, rec->time);
	runtime->trailer = mmap_trailer_of(rec);
	runtime->since = runtime->last_seen = runtime->map_applies_from = rec->time;
	runtime->is_running = true;
	runtime->references = 1;
	/*
	 * Only a process that predates the recording (time 0) can be idle, so others count as
	 * sampled.
	 */
	runtime->was_sampled = rec->time;
	perf_map_init(&runtime->map, &runtime->ns);
	return runtime;
}

void runtime_free_maps(struct runtime *runtime)
{
	anon_release(&runtime->anonymous);
	maps_release(&runtime->map.entries);
	maps_release(&runtime->map.fresh);
	runtime->was_replayed = true;
}

void runtime_put(struct runtime *runtime)
{
	if (--runtime->references)
		return;
	runtime_free_maps(runtime);
	perf_map_release(&runtime->map);
	free(runtime);
}

void runtime_note_change(struct runtime *runtime, const struct change *change)
{
	/* Ignore a late record of the runtime's own fork or exec, and other threads' exits. */
	if (change->time <= runtime->last_seen ||
	    (change->kind == CHANGE_EXIT && change->tid != change->pid))
		return;
	if (!runtime->ended_at || change->kind != CHANGE_EXIT)
		runtime->only_leader_exited = change->kind == CHANGE_EXIT;
	if (!runtime->ended_at || change->time < runtime->ended_at)
		runtime->ended_at = change->time;
	runtime->checked_in_poll = 0;
}

bool runtime_is_running(struct runtime *runtime, struct jit_env *env)
{
	struct proc_status status;

	if (!runtime->is_running || runtime->checked_in_poll == env->poll)
		return runtime->is_running;
	runtime->checked_in_poll = env->poll;
	if (!host_find_process(&env->host, runtime->ns.pid, runtime->since, &status))
		runtime->is_running = false;
	else if (status.leader_has_exited)
		runtime->is_running = status.nr_threads > 1 &&
				      (!runtime->ended_at || runtime->only_leader_exited);
	else
		runtime->is_running = !runtime->ended_at;
	return runtime->is_running;
}

must_check static struct error *read_map(struct runtime *runtime, struct jit_env *env)
{
	const struct replay_item item = {
		.kind = REPLAY_PERF_MAP,
		.change.time = MAX(runtime->map_applies_from, 1),
		.runtime = runtime,
	};

	if (!perf_map_read(&runtime->map, env, &runtime->ns, &runtime->trailer,
			   !runtime->is_running))
		return NULL;
	return replay_push(&env->queue, &item);
}

/* Returns the time up to which a running process has listed its functions in its map. */
static u64 map_known_until(struct runtime *runtime, struct jit_env *env)
{
	s64 written;

	if (runtime->map_checked_in_poll == env->poll)
		return runtime->map_known_until;
	runtime->map_checked_in_poll = env->poll;
	if (!perf_map_is_flushed(&runtime->map, env, &runtime->ns))
		return runtime->map_known_until = 0;
	if (!runtime->kind || !runtime->kind->writes_snapshots)
		return runtime->map_known_until = END_OF_TIME;
	written = host_capture_time(&env->host, CLOCK_REALTIME,
				    timespec_ns(runtime->map.status.st_mtim));
	return runtime->map_known_until = MAX(written, 0);
}

bool runtime_map_has_appeared(struct runtime *runtime, struct jit_env *env)
{
	if (runtime->map_has_appeared || !runtime->was_sampled || !map_known_until(runtime, env))
		return false;
	return runtime->map_has_appeared = true;
}

struct error *runtime_advance(struct runtime *runtime, struct jit_env *env,
			      enum poll_urgency urgency, u64 *known_until)
{
	bool is_over = !runtime_is_running(runtime, env) || urgency == LAST_CHANCE;
	struct error *err;

	/* Unless it is late, the perf map waits for the dumps, whose end says when it applies. */
	if (runtime->is_done ||
	    (runtime->nr_open_dumps && urgency != LAST_CHANCE && (is_over || urgency == CAN_WAIT)))
		return NULL;
	/*
	 * No round waits for an unsampled process. It stays active, as its workers might need its
	 * map.
	 */
	if (!is_over && !runtime->was_sampled) {
		runtime->map_applies_from = MAX(runtime->map_applies_from, env->replayed_until);
		return NULL;
	}
	if (!is_over && urgency == CAN_WAIT) {
		const u64 listed_until = map_known_until(runtime, env);

		*known_until = MIN(*known_until, MAX(listed_until, runtime->map_applies_from));
		if (listed_until <= runtime->map_applies_from)
			return NULL;
		env->follows_map = true;
	}

	err = read_map(runtime, env);
	runtime->map_applies_from = MAX(runtime->map_applies_from, *known_until);
	runtime->is_done = is_over;
	if (is_over)
		perf_map_close(&runtime->map);
	return err;
}
