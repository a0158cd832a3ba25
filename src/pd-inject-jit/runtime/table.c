#include "table.h"

#include <sys/mman.h>

#include "base/diag.h"

void runtimes_release(struct runtime_table *runtimes)
{
	HASH_CLEAR(hh, runtimes->by_pid);
	for (size_t i = 0; i < runtimes->nr_dumps; i++)
		jitdump_free(runtimes->dumps[i]);
	for (size_t i = 0; i < runtimes->count; i++)
		runtime_put(runtimes->all[i]);
	free(runtimes->dumps);
	free(runtimes->open_dumps);
	free(runtimes->all);
	free(runtimes->active);
	free(runtimes->ended);
}

struct runtime *runtimes_find(const struct runtime_table *runtimes, pid_t pid)
{
	struct runtime *runtime;

	HASH_FIND_INT(runtimes->by_pid, &pid, runtime);
	return runtime;
}

bool runtimes_may_have(const struct runtime_table *runtimes, pid_t pid)
{
	return recent_kinds_find(&runtimes->recent_kinds, pid) || runtimes_find(runtimes, pid);
}

static bool lives_at(const struct runtime *runtime, u64 time)
{
	return runtime && (!runtime->ended_at || time < runtime->ended_at ||
			   (runtime->only_leader_exited && runtime->is_running));
}

static void activate(struct runtime_table *runtimes, struct runtime *runtime)
{
	if (runtime->is_idle)
		ARRAY_APPEND(runtimes->active, runtimes->nr_active, runtime);
	runtime->is_idle = false;
}

static struct runtime *runtime_for(struct runtime_table *runtimes, struct jit_env *env,
				   const struct record *rec, pid_t pid)
{
	struct runtime *runtime = runtimes_find(runtimes, pid);

	if (lives_at(runtime, rec->time)) {
		runtime->last_seen = MAX(runtime->last_seen, rec->time);
		if (rec->time && rec->time < runtime->since && !runtime->has_dump)
			runtime->map_applies_from = runtime->since = rec->time;
		return runtime;
	}
	if (runtime)
		HASH_DEL(runtimes->by_pid, runtime);
	runtime = runtime_new(env, rec, pid);
	runtime->kind = recent_kinds_find(&runtimes->recent_kinds, pid);
	HASH_ADD_INT(runtimes->by_pid, ns.pid, runtime);
	runtime->index = runtimes->count;
	ARRAY_APPEND(runtimes->all, runtimes->count, runtime);
	ARRAY_APPEND(runtimes->active, runtimes->nr_active, runtime);
	runtimes->nr_unsampled += !runtime->was_sampled;
	return runtime;
}

/* Tells whether the process inherited the dump's mapping. perf lists those too when it attaches. */
static bool is_inherited(const struct runtime_table *runtimes, const struct jit_marker *marker)
{
	const struct nsinfo *ns = &marker->runtime->ns;

	if (ns->inner_pid || ns->pid == marker->named_pid)
		return ns->inner_pid && ns->inner_pid != marker->named_pid &&
		       ns->pid != marker->named_pid;
	for (size_t i = 0; i < runtimes->nr_open_dumps; i++)
		if (inode_equal(&marker->inode, &runtimes->open_dumps[i]->marker.inode))
			return true;
	return false;
}

static bool is_followed(const struct runtime_table *runtimes, const struct jit_marker *marker)
{
	for (size_t i = 0; i < runtimes->nr_open_dumps; i++)
		if (runtimes->open_dumps[i]->marker.runtime == marker->runtime &&
		    inode_equal(&marker->inode, &runtimes->open_dumps[i]->marker.inode) &&
		    !strcmp(marker->path, runtimes->open_dumps[i]->marker.path))
			return true;
	return false;
}

static struct jitdump *add_dump(struct runtime_table *runtimes, const struct jit_marker *marker,
				struct marker_files candidates)
{
	struct jitdump *dump;

	if (!candidates.count)
		return NULL;
	dump = jitdump_new(marker, candidates);
	ARRAY_APPEND(runtimes->dumps, runtimes->nr_dumps, dump);
	ARRAY_APPEND(runtimes->open_dumps, runtimes->nr_open_dumps, dump);
	return dump;
}

/*
 * Lets a jitdump's late MMAP record replace the dump that was guessed for the runtime. Returns
 * false if the guessed dump is being read already, and so stays.
 */
static bool replace_guess(const struct runtime_table *runtimes, const struct runtime *runtime)
{
	for (size_t i = 0; i < runtimes->nr_open_dumps; i++) {
		struct jitdump *dump = runtimes->open_dumps[i];

		if (dump->marker.runtime != runtime || !dump->marker.is_assumed)
			continue;
		if (dump->file.fd >= 0)
			return false;
		jitdump_close(dump);
	}
	return true;
}

static struct jitdump *follow_marker(struct runtime_table *runtimes, struct jit_env *env,
				     const struct record *rec, const struct mmap *mmap,
				     struct runtime *runtime)
{
	struct jit_marker marker = {
		.path = (char *)mmap->path,
		.named_pid = jit_marker_pid(mmap->path),
		.time = rec->time,
		.address = mmap->start,
		.inode = mmap->inode,
		.runtime = runtime,
		.trailer = mmap_trailer_of(rec),
	};
	struct runtime *parent = runtimes_find(runtimes, runtime->parent_pid);

	if (parent)
		parent->child_has_dump = true;
	runtime->has_marker = true;
	marker.is_inherited = !rec->time && is_inherited(runtimes, &marker);
	if (is_followed(runtimes, &marker) || !replace_guess(runtimes, runtime))
		return NULL;
	if (!marker.is_inherited && !runtime->ns.inner_pid)
		runtime->ns.inner_pid = marker.named_pid;
	/* If no perf map was found, look again, now that the namespace pid is known. */
	runtime->is_done &= !!runtime->map.path;
	activate(runtimes, runtime);
	return add_dump(runtimes, &marker, marker_files_find(&marker, env));
}

/* Looks for a dump that no MMAP announced, whenever the runtime's perf map is due to be read. */
static void guess_dump(struct runtime_table *runtimes, struct jit_env *env, struct runtime *runtime,
		       enum poll_urgency urgency)
{
	struct marker_files candidates;
	struct jit_marker marker;
	struct jitdump *dump;

	if (runtime->is_done || runtime->has_marker || runtime->has_dump)
		return;
	if (runtime_is_running(runtime, env) && (urgency == CAN_WAIT || !runtime->was_sampled) &&
	    !runtime_map_has_appeared(runtime, env))
		return;
	candidates = marker_files_guess(&marker, runtime, env);
	dump = add_dump(runtimes, &marker, candidates);
	free(marker.path);

	/* The children that the runtime has forked so far may have written to the dump. */
	for (size_t i = 0; dump && i < runtimes->nr_active; i++)
		if (runtimes->active[i]->parent_pid)
			jitdump_note_fork(dump,
					  runtimes_find(runtimes, runtimes->active[i]->parent_pid),
					  runtimes->active[i]);
}

static void note_fork(struct runtime_table *runtimes, struct jit_env *env, const struct record *rec,
		      const struct change *fork)
{
	struct runtime *parent = runtimes_find(runtimes, fork->parent_pid), *child;

	if (!lives_at(parent, fork->time) || fork->time < parent->since)
		return;
	child = runtime_for(runtimes, env, rec, fork->pid);
	child->parent_pid = fork->parent_pid;
	if (!child->kind)
		child->kind = parent->kind;
	for (size_t i = 0; i < runtimes->nr_open_dumps; i++)
		jitdump_note_fork(runtimes->open_dumps[i], parent, child);
}

/* Notes the binary of a known runtime. A later one wins, as when Python loads a JVM. */
static void note_binary(struct runtime_table *runtimes, struct runtime *runtime,
			const struct change *change, const char *path)
{
	const struct runtime_kind *kind = runtime_kind_of(path);

	if (!kind)
		return;
	recent_kinds_add(&runtimes->recent_kinds, change->pid, change->time, kind);
	if (lives_at(runtime, change->time))
		runtime->kind = kind;
}

struct maps *runtimes_note(struct runtime_table *runtimes, struct jit_env *env,
			   const struct record *rec, const struct mmap *mmap,
			   struct replay_item *item)
{
	struct change *change = &item->change;
	struct runtime *runtime = runtimes_find(runtimes, change->pid);
	const bool is_executable = mmap->prot & PROT_EXEC;
	const bool is_marker =
		change->kind == CHANGE_MAP && change->mapping.kind == MAPPING_JIT_MARKER;

	if (!rec->event || !rec->event->trailer.time) {
		if (is_marker)
			diag_unresolved(mmap->path,
					"the capture has no times; record with --timestamp");
		return NULL;
	}
	if (change->kind != CHANGE_MAP) {
		if (runtime && change->kind != CHANGE_THREAD) {
			runtime_note_change(runtime, change);
			activate(runtimes, runtime);
		}
		if (change->kind == CHANGE_FORK || change->kind == CHANGE_EXEC)
			recent_kinds_forget(&runtimes->recent_kinds, change->pid, change->time);
		if (change->kind == CHANGE_FORK)
			note_fork(runtimes, env, rec, change);
		return NULL;
	}

	if (is_executable)
		note_binary(runtimes, runtime, change, mmap->path);
	if (is_marker || (is_executable && change->mapping.kind == MAPPING_ANONYMOUS))
		runtime = runtime_for(runtimes, env, rec, change->pid);
	item->is_shared =
		change->mapping.kind == MAPPING_ANONYMOUS && (mmap->flags & MAP_SHARED) && runtime;
	if (item->is_shared && is_executable)
		runtime->has_shared_code = true;
	if (is_marker)
		item->dump = follow_marker(runtimes, env, rec, mmap, runtime);
	if (!lives_at(runtime, rec->time))
		return NULL;
	return anon_trim(&runtime->anonymous, &change->mapping, is_executable);
}

void runtimes_note_sampled(struct runtime_table *runtimes, pid_t pid)
{
	struct runtime *runtime = runtimes_find(runtimes, pid);

	runtimes->last_sampled = pid;
	if (runtime && !runtime->was_sampled) {
		runtime->was_sampled = true;
		runtimes->nr_unsampled--;
	}
}

void runtimes_remove(struct runtime_table *runtimes, struct runtime *runtime)
{
	if (runtimes_find(runtimes, runtime->ns.pid) == runtime)
		HASH_DEL(runtimes->by_pid, runtime);
	runtimes->nr_unsampled -= !runtime->was_sampled;
	runtimes->all[runtime->index] = runtimes->all[--runtimes->count];
	runtimes->all[runtime->index]->index = runtime->index;
	runtime_put(runtime);
}

/* Frees a runtime that has ended, unless queued items or the report still need it. */
static void retire(struct runtime_table *runtimes, struct runtime *runtime)
{
	if (runtime->has_marker || runtime->has_dump || runtime->map.path || runtime->map.problem ||
	    (runtime->kind && !runtime->parent_pid))
		ARRAY_APPEND(runtimes->ended, runtimes->nr_ended, runtime);
	else
		runtimes_remove(runtimes, runtime);
}

static void free_replayed_maps(struct runtime_table *runtimes, u64 replayed_until)
{
	size_t kept = 0;

	if (replayed_until == runtimes->ended_checked_at)
		return;
	runtimes->ended_checked_at = replayed_until;
	for (size_t i = 0; i < runtimes->nr_ended; i++) {
		if (runtimes->ended[i]->ended_at > replayed_until)
			runtimes->ended[kept++] = runtimes->ended[i];
		else
			runtime_free_maps(runtimes->ended[i]);
	}
	runtimes->nr_ended = kept;
}

struct error *runtimes_advance(struct runtime_table *runtimes, struct jit_env *env,
			       enum poll_urgency urgency, u64 *known_until)
{
	const u64 wanted = *known_until;
	struct error *err = NULL;
	size_t kept = 0;

	/* Ask first which runtimes have ended, so that the listing of --jit-dir has their files. */
	for (size_t i = 0; i < runtimes->nr_active; i++)
		runtime_is_running(runtimes->active[i], env);
	for (size_t i = 0; i < runtimes->nr_active; i++)
		guess_dump(runtimes, env, runtimes->active[i], urgency);
	for (size_t i = 0; i < runtimes->nr_open_dumps; i++) {
		struct jitdump *dump = runtimes->open_dumps[i];

		if (dump->state != JITDUMP_CLOSED)
			err = error_first(err,
					  jitdump_advance(dump, env, urgency, wanted, known_until));
		if (dump->state != JITDUMP_CLOSED)
			runtimes->open_dumps[kept++] = dump;
	}
	runtimes->nr_open_dumps = kept;

	kept = 0;
	for (size_t i = 0; i < runtimes->nr_active; i++) {
		struct runtime *runtime = runtimes->active[i];

		err = error_first(err, runtime_advance(runtime, env, urgency, known_until));
		if (!runtime->is_done || runtime->ended_at > wanted)
			runtimes->active[kept++] = runtime;
		else if (runtime->ended_at)
			retire(runtimes, runtime);
		else
			runtime->is_idle = true;
	}
	runtimes->nr_active = kept;
	free_replayed_maps(runtimes, env->replayed_until);
	return err;
}
