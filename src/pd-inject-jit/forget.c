#include "forget.h"

#define MIN_ENTRIES 2048

static void mark_image_sources(const struct image_store *images, bool is_marked)
{
	for (struct jit_image *image = images->written; image; image = image->next)
		image->source->is_marked = is_marked;
}

static bool is_in_use(const struct code_source *source)
{
	return source->nr_users || source->is_marked;
}

/* Tells whether the replay is past every queued item that points to the runtime. */
static bool is_past(const struct runtime *runtime, u64 replayed)
{
	return runtime->was_replayed &&
	       MAX(runtime->last_seen, runtime->map_applies_from) < replayed;
}

static bool dump_is_needed(const struct jitdump *dump, u64 replayed)
{
	return dump->state != JITDUMP_CLOSED || is_in_use(&dump->source) ||
	       dump->queued_until >= replayed || !is_past(dump->marker.runtime, replayed);
}

/* Also marks the map of each runtime that a remaining dump points to. */
static void forget_dumps(struct runtime_table *runtimes, struct jit_replay *replay,
			 struct summary *summary, u64 replayed)
{
	size_t kept = 0;

	for (size_t i = 0; i < replay->nr_live_dumps; i++)
		if (dump_is_needed(replay->live_dumps[i], replayed))
			replay->live_dumps[kept++] = replay->live_dumps[i];
	replay->nr_live_dumps = kept;

	kept = 0;
	for (size_t i = 0; i < runtimes->nr_dumps; i++) {
		struct jitdump *dump = runtimes->dumps[i];

		if (dump_is_needed(dump, replayed)) {
			dump->marker.runtime->map.source.is_marked = true;
			runtimes->dumps[kept++] = dump;
		} else {
			summary_add_dump(summary, replay, dump);
			jitdump_free(dump);
		}
	}
	runtimes->nr_dumps = kept;
}

static void forget_counts(const struct runtime_table *runtimes, struct jit_replay *replay,
			  struct summary *summary)
{
	struct sample_counter *counter = &replay->counter;
	struct jit_samples *counts = counter->by_pid, *next;

	HASH_CLEAR(hh, counter->by_pid);
	for (; counts; counts = next) {
		next = counts->hh.next;
		if (machine_find(&replay->jit.machine, counts->pid)) {
			HASH_ADD_INT(counter->by_pid, pid, counts);
		} else {
			summary_add_samples(summary, runtimes, counts);
			free(counts);
		}
	}
	/* The cached ranges point into the counts. */
	counter->generation++;
}

static void forget_runtimes(struct runtime_table *runtimes, const struct jit_replay *replay,
			    struct summary *summary, u64 replayed)
{
	for (size_t i = runtimes->count; i--;) {
		struct runtime *runtime = runtimes->all[i];

		if (!is_past(runtime, replayed) || is_in_use(&runtime->map.source) ||
		    fallback_uses(&replay->fallback, runtime)) {
			runtime->map.source.is_marked = false;
		} else {
			summary_add_map(summary, &runtime->map);
			runtimes_remove(runtimes, runtime);
		}
	}
}

static size_t count_entries(const struct runtime_table *runtimes, const struct jit_replay *replay)
{
	return runtimes->count + runtimes->nr_dumps + HASH_COUNT(replay->counter.by_pid);
}

void forget_ended(struct runtime_table *runtimes, struct jit_replay *replay,
		  struct summary *summary, u64 replayed, size_t *nr_kept)
{
	if (count_entries(runtimes, replay) < 2 * *nr_kept + MIN_ENTRIES)
		return;
	mark_image_sources(&replay->env->images, true);
	forget_dumps(runtimes, replay, summary, replayed);
	forget_counts(runtimes, replay, summary);
	forget_runtimes(runtimes, replay, summary, replayed);
	mark_image_sources(&replay->env->images, false);
	*nr_kept = count_entries(runtimes, replay);
}
