#include "runtime.h"

#include "pd-inject-jit/replay/queue.h"

struct runtime *runtime_new(struct context *context, const struct record *rec, pid_t pid)
{
	struct runtime *runtime = xzalloc(sizeof(*runtime));

	runtime->ns = nsinfo_find(&context->host, pid, rec->time);
	runtime->model = record_model_of(rec);
	runtime->since = runtime->newest_evidence = runtime->map_applies_from = rec->time;
	runtime->is_running = true;
	/* Only a process from perf's opening snapshot may be asleep throughout. */
	runtime->was_sampled = rec->time;
	perf_map_init(&runtime->map, &runtime->ns);
	return runtime;
}

void runtime_retire(struct runtime *runtime)
{
	anonymous_release(&runtime->anonymous);
	maps_release(&runtime->map.entries);
}

void runtime_free(struct runtime *runtime)
{
	runtime_retire(runtime);
	perf_map_release(&runtime->map);
	free(runtime);
}

void runtime_note_change(struct runtime *runtime, const struct change *change)
{
	/* Its own fork and exec may arrive after the records that followed them. */
	if (change->time <= runtime->newest_evidence ||
	    (change->kind == CHANGE_EXIT && change->tid != change->pid))
		return;
	if (!runtime->ended_at || change->kind != CHANGE_EXIT)
		runtime->only_leader_exited = change->kind == CHANGE_EXIT;
	if (!runtime->ended_at || change->time < runtime->ended_at)
		runtime->ended_at = change->time;
	runtime->checked_in_batch = 0;
}

bool runtime_is_running(struct runtime *runtime, struct context *context)
{
	struct proc_status status;

	if (!runtime->is_running || runtime->checked_in_batch == context->batch)
		return runtime->is_running;
	runtime->checked_in_batch = context->batch;
	if (!host_find_process(&context->host, runtime->ns.pid, runtime->since, &status))
		runtime->is_running = false;
	else if (status.leader_has_exited)
		runtime->is_running = status.nr_threads > 1 &&
				      (!runtime->ended_at || runtime->only_leader_exited);
	else
		runtime->is_running = !runtime->ended_at;
	return runtime->is_running;
}

must_check static struct error *read_map(struct runtime *runtime, struct context *context)
{
	const struct step step = {
		.kind = STEP_PERF_MAP,
		.change.time = MAX(runtime->map_applies_from, 1),
		.runtime = runtime,
	};

	if (!perf_map_read(&runtime->map, context, &runtime->ns, &runtime->model,
			   !runtime->is_running))
		return NULL;
	return step_push(&context->steps, &step);
}

struct error *runtime_advance(struct runtime *runtime, struct context *context,
			      enum urgency urgency, u64 *known)
{
	bool is_over = !runtime_is_running(runtime, context) || urgency == LAST_CHANCE;
	struct error *err;

	/* A dump comes first, and says from when the map is needed. */
	if (runtime->is_done || (runtime->nr_open_dumps && urgency != LAST_CHANCE))
		return NULL;
	if (!is_over && !runtime->was_sampled) {
		runtime->map_applies_from = MAX(runtime->map_applies_from, *known);
		return NULL;
	}
	if (!is_over && urgency == CAN_WAIT) {
		*known = MIN(*known, runtime->map_applies_from);
		return NULL;
	}

	err = read_map(runtime, context);
	runtime->map_applies_from = MAX(runtime->map_applies_from, *known);
	runtime->is_done = is_over;
	if (is_over)
		perf_map_close(&runtime->map);
	return err;
}
