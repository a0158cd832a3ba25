#include "replay.h"

#include "find_process.h"
#include "v8_builtins.h"

/* A dump's times are always a little out of order. Only a longer delay counts as late. */
#define HARMLESS_DELAY_NS (10 * NSEC_PER_MSEC)

void replay_init(struct jit_replay *replay, struct jit_env *env, struct writer *writer, bool swap)
{
	*replay = (struct jit_replay){
		.env = env,
		.mmaps = { writer, .record.swap = swap },
		.fallback.mmaps = &replay->mmaps,
		.fallback.shared = &replay->shared,
		.recording_start = END_OF_TIME,
	};
}

void replay_release(struct jit_replay *replay)
{
	mmap_writer_release(&replay->mmaps);
	fallback_release(&replay->fallback);
	counter_release(&replay->counter);
	shared_code_release(&replay->shared);
	free(replay->live_dumps);
}

/* Points `to` at the image of the function that was mapped at `from`, if there is one. */
static void follow_move(const struct process *process, u64 from, struct mapping *to)
{
	const struct mapping *old = maps_find(process->maps, from);

	if (!old || old->start != from)
		return;
	to->object = mapping_image(old);
	to->pgoff = old->pgoff;
	to->end = MIN(to->end, range_end(to->start, old->end - old->start));
}

/* Tells whether a newer mapping already holds the function's address. */
static bool is_superseded(const struct jit_replay *replay, const struct process *process,
			  const struct change *change)
{
	const struct mapping *existing = maps_find(process->maps, change->mapping.start);

	if (!existing || existing->kind == MAPPING_ANONYMOUS)
		return false;
	/* perf's synthesized MMAPs have time 0, but show the start of the recording. */
	return existing->since ? existing->since > change->time :
				 !mapping_image(existing) && change->time < replay->recording_start;
}

static void place_function(struct jit_replay *replay, const struct process *process,
			   struct replay_item *item)
{
	struct change *change = &item->change;
	struct jitdump *dump = item->dump;

	if (!process || is_superseded(replay, process, change))
		return;
	if (item->moved_from)
		follow_move(process, item->moved_from, &change->mapping);
	if (!change->mapping.object ||
	    (replay->env->has_user_stacks && !relocate_v8_builtin(process, item)))
		return;
	if (!mmap_writer_inject(&replay->mmaps, change) || item->kind == REPLAY_UNWIND)
		return;
	dump->stats.injected += !item->moved_from;
	dump->stats.late += change->time + HARMLESS_DELAY_NS < replay->mmaps.earliest;
}

/* Places a function in the process that compiled it, and in those that share its memory. */
static void replay_function(struct jit_replay *replay, struct replay_item *item)
{
	const struct machine *machine = &replay->mmaps.machine;
	struct shared_code *shared = &replay->shared;
	const struct process *writer;
	bool is_ambiguous = false;

	if (item->dump->is_corrupt)
		return;
	writer = find_process(machine, item->dump, &item->change, &is_ambiguous);
	shared_code_find_in_dump(shared, item->dump, writer, item->change.mapping.start);
	item->dump->stats.unknown_pid += is_ambiguous && !shared->nr_sharers;
	for (size_t i = 0; i < shared->nr_sharers; i++) {
		struct replay_item copy = *item;

		copy.change.pid = copy.change.tid = shared->sharers[i];
		place_function(replay, machine_find(machine, shared->sharers[i]), &copy);
	}
	place_function(replay, writer, item);
}

/* Detects two containers that share a directory and overwrite each other's jit-1.dump. */
static void replay_marker(struct jit_replay *replay, struct jitdump *dump)
{
	size_t kept = 0;

	for (size_t i = 0; i < replay->nr_live_dumps; i++) {
		struct jitdump *other = replay->live_dumps[i];
		const struct process *process =
			machine_find(&replay->mmaps.machine, other->marker.runtime->ns.pid);

		if (!process || process->since > other->marker.time)
			continue;
		if (dump->marker.time && other->marker.runtime != dump->marker.runtime &&
		    inode_equal(&other->marker.inode, &dump->marker.inode) &&
		    other->marker.inode.generation == dump->marker.inode.generation &&
		    !dump->marker.is_inherited)
			other->is_corrupt = dump->is_corrupt = true;
		replay->live_dumps[kept++] = other;
	}
	replay->nr_live_dumps = kept;
	ARRAY_APPEND(replay->live_dumps, replay->nr_live_dumps, dump);
}

/* Injects an area's functions again: an MMAP for growth or mprotect() hides them in perf. */
static void replay_anonymous_area(struct jit_replay *replay, const struct change *change)
{
	struct mmap_writer *mmaps = &replay->mmaps;
	const struct process *process = machine_find(&mmaps->machine, change->pid);
	struct change again = *change;

	mmap_writer_collect(mmaps, process ? process->maps : NULL, change->mapping.start,
			    change->mapping.end);
	machine_apply(&mmaps->machine, change);

	/* perf keeps records of equal time in order of arrival, so these mappings win. */
	for (size_t i = 0; i < mmaps->nr_collected; i++) {
		again.mapping = mmaps->collected[i];
		mmap_writer_inject(mmaps, &again);
	}
	fallback_fill(&replay->fallback, *change);
}

static void replay_change(struct jit_replay *replay, const struct replay_item *item)
{
	const struct change *change = &item->change;

	shared_code_apply(&replay->shared, item);
	if (change->kind == CHANGE_EXEC || change->kind == CHANGE_FORK)
		fallback_stop(&replay->fallback, change->pid);
	if (change->kind == CHANGE_MAP && change->mapping.kind == MAPPING_ANONYMOUS)
		replay_anonymous_area(replay, change);
	else
		machine_apply(&replay->mmaps.machine, change);
	if (item->dump)
		replay_marker(replay, item->dump);
}

static void replay_one(struct jit_replay *replay, struct replay_item *item)
{
	if (item->kind == REPLAY_CHANGE)
		replay_change(replay, item);
	else if (item->kind == REPLAY_PERF_MAP)
		fallback_start(&replay->fallback, &replay->env->host, item->runtime,
			       item->change.time);
	else
		replay_function(replay, item);
}

struct error *replay_until(struct jit_replay *replay, u64 until)
{
	struct jit_env *env = replay->env;
	struct order_item popped;
	struct error *err = counter_flush(&replay->counter, &env->queue);

	while (!err && !(err = order_pop(&env->queue, until, &popped)) && popped.bytes.data) {
		struct replay_item item;

		counter_advance(&replay->counter, &replay->mmaps.machine, popped.time);
		memcpy(&item.kind, popped.bytes.data, sizeof(item.kind));
		if (item.kind == REPLAY_SAMPLES) {
			counter_add_run(&replay->counter, popped.bytes);
		} else {
			memcpy(&item, popped.bytes.data, sizeof(item));
			replay_one(replay, &item);
		}
	}
	counter_advance(&replay->counter, &replay->mmaps.machine, until);
	env->replayed_until = MAX(env->replayed_until, until);
	return err;
}
