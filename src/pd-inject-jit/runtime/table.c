#include "table.h"

#include <sys/mman.h>

#include "base/diag.h"

void sources_release(struct sources *sources)
{
	HASH_CLEAR(hh, sources->by_pid);
	for (size_t i = 0; i < sources->nr_dumps; i++)
		dump_free(sources->dumps[i]);
	for (size_t i = 0; i < sources->nr_runtimes; i++)
		runtime_free(sources->runtimes[i]);
	free(sources->dumps);
	free(sources->open_dumps);
	free(sources->runtimes);
	free(sources->active_runtimes);
}

struct runtime *sources_find(const struct sources *sources, pid_t pid)
{
	struct runtime *runtime;

	HASH_FIND_INT(sources->by_pid, &pid, runtime);
	return runtime;
}

static bool lives_at(const struct runtime *runtime, u64 time)
{
	return runtime && (!runtime->ended_at || time < runtime->ended_at ||
			   (runtime->only_leader_exited && runtime->is_running));
}

static void wake(struct sources *sources, struct runtime *runtime)
{
	if (runtime->is_idle)
		ARRAY_APPEND(sources->active_runtimes, sources->nr_active_runtimes, runtime);
	runtime->is_idle = false;
}

static struct runtime *runtime_for(struct sources *sources, struct context *context,
				   const struct record *rec, pid_t pid)
{
	struct runtime *runtime = sources_find(sources, pid);

	if (lives_at(runtime, rec->time)) {
		runtime->newest_evidence = MAX(runtime->newest_evidence, rec->time);
		if (rec->time && rec->time < runtime->since && !runtime->has_dump)
			runtime->map_applies_from = runtime->since = rec->time;
		return runtime;
	}
	if (runtime)
		HASH_DEL(sources->by_pid, runtime);
	runtime = runtime_new(context, rec, pid);
	HASH_ADD_INT(sources->by_pid, ns.pid, runtime);
	ARRAY_APPEND(sources->runtimes, sources->nr_runtimes, runtime);
	ARRAY_APPEND(sources->active_runtimes, sources->nr_active_runtimes, runtime);
	sources->nr_unsampled += !runtime->was_sampled;
	return runtime;
}

/* On attaching, perf also lists the marker for each process that was forked from the runtime. */
static bool is_inherited(const struct sources *sources, const struct marker *marker)
{
	const struct nsinfo *ns = &marker->runtime->ns;

	if (ns->inner_pid || ns->pid == marker->named_pid)
		return ns->inner_pid && ns->inner_pid != marker->named_pid &&
		       ns->pid != marker->named_pid;
	for (size_t i = 0; i < sources->nr_open_dumps; i++)
		if (inode_equal(&marker->inode, &sources->open_dumps[i]->marker.inode))
			return true;
	return false;
}

static bool is_followed(const struct sources *sources, const struct marker *marker)
{
	for (size_t i = 0; i < sources->nr_open_dumps; i++)
		if (sources->open_dumps[i]->marker.runtime == marker->runtime &&
		    inode_equal(&marker->inode, &sources->open_dumps[i]->marker.inode) &&
		    !strcmp(marker->path, sources->open_dumps[i]->marker.path))
			return true;
	return false;
}

static struct dump *follow_marker(struct sources *sources, struct context *context,
				  const struct record *rec, const struct mmap *mmap,
				  struct runtime *runtime)
{
	struct marker marker = {
		.path = (char *)mmap->path,
		.named_pid = jit_marker_pid(mmap->path),
		.time = rec->time,
		.address = mmap->start,
		.inode = mmap->inode,
		.runtime = runtime,
		.model = record_model_of(rec),
	};
	bool inherited = !rec->time && is_inherited(sources, &marker);
	struct dump *dump;

	if (is_followed(sources, &marker))
		return NULL;
	if (!inherited && !runtime->ns.inner_pid)
		runtime->ns.inner_pid = marker.named_pid;
	/* Its map may be found under that pid. */
	runtime->is_done &= !!runtime->map.path;
	wake(sources, runtime);
	marker.path = xstrdup(mmap->path);
	dump = dump_new(&marker, context);
	if (!dump)
		return NULL;
	dump->is_inherited = inherited;
	ARRAY_APPEND(sources->dumps, sources->nr_dumps, dump);
	ARRAY_APPEND(sources->open_dumps, sources->nr_open_dumps, dump);
	return dump;
}

static bool writes_to(const struct runtime *runtime, const struct dump *dump)
{
	for (size_t i = 0; i < dump->nr_heirs; i++)
		if (dump->heirs[i] == runtime)
			return true;
	return dump->marker.runtime == runtime;
}

static void note_fork(struct sources *sources, struct context *context, const struct record *rec,
		      const struct change *fork)
{
	struct runtime *parent = sources_find(sources, fork->parent_pid), *child;

	if (!lives_at(parent, fork->time) || fork->time < parent->since)
		return;
	child = runtime_for(sources, context, rec, fork->pid);
	for (size_t i = 0; i < sources->nr_open_dumps; i++) {
		struct dump *dump = sources->open_dumps[i];

		if (writes_to(parent, dump)) {
			ARRAY_APPEND(dump->heirs, dump->nr_heirs, child);
			dump->has_had_heirs = true;
		}
	}
}

bool sources_note(struct sources *sources, struct context *context, const struct record *rec,
		  const struct mmap *mmap, struct step *step)
{
	struct change *change = &step->change;
	struct runtime *runtime = sources_find(sources, change->pid);
	const bool is_executable = mmap->prot & PROT_EXEC;
	const bool is_marker =
		change->kind == CHANGE_MAP && change->mapping.kind == MAPPING_JIT_MARKER;

	if (!rec->event || !rec->event->trailer.time) {
		if (is_marker)
			diag_unresolved(mmap->path,
					"the capture has no times; record with --timestamp");
		return false;
	}
	if (change->kind != CHANGE_MAP) {
		if (runtime && change->kind != CHANGE_THREAD) {
			runtime_note_change(runtime, change);
			wake(sources, runtime);
		}
		if (change->kind == CHANGE_FORK)
			note_fork(sources, context, rec, change);
		return false;
	}

	if (is_marker || (is_executable && change->mapping.kind == MAPPING_ANONYMOUS))
		runtime = runtime_for(sources, context, rec, change->pid);
	if (is_marker)
		step->dump = follow_marker(sources, context, rec, mmap, runtime);
	return lives_at(runtime, rec->time) &&
	       anonymous_trim(&runtime->anonymous, &change->mapping, is_executable);
}

void sources_note_sampled(struct sources *sources, pid_t pid)
{
	struct runtime *runtime = sources_find(sources, pid);

	sources->last_sampled = pid;
	if (runtime && !runtime->was_sampled) {
		runtime->was_sampled = true;
		sources->nr_unsampled--;
	}
}

struct error *sources_advance(struct sources *sources, struct context *context,
			      enum urgency urgency, u64 *known)
{
	const u64 wanted = *known;
	struct error *err = NULL;
	size_t kept = 0;

	for (size_t i = 0; i < sources->nr_open_dumps; i++) {
		struct dump *dump = sources->open_dumps[i];

		err = error_first(err, dump_advance(dump, context, urgency, wanted, known));
		if (dump->is_open)
			sources->open_dumps[kept++] = dump;
	}
	sources->nr_open_dumps = kept;

	kept = 0;
	for (size_t i = 0; i < sources->nr_active_runtimes; i++) {
		struct runtime *runtime = sources->active_runtimes[i];

		err = error_first(err, runtime_advance(runtime, context, urgency, known));
		if (!runtime->is_done || runtime->ended_at > context->played)
			sources->active_runtimes[kept++] = runtime;
		else if (runtime->ended_at)
			runtime_retire(runtime);
		else
			runtime->is_idle = true;
	}
	sources->nr_active_runtimes = kept;
	return err;
}
