#include "replay.h"

#include "find_process.h"

/* A dump's times are always a little out of order. Only a longer delay counts as late. */
#define HARMLESS_DELAY_NS (10 * NSEC_PER_MSEC)

void replay_init(struct jit_replay *replay, struct jit_env *env, struct writer *writer, bool swap)
{
	replay->env = env;
	replay->fallback = (struct map_fallback){ &replay->jit, &replay->shared };
	jit_machine_init(&replay->jit, env, writer, swap);
	counter_init(&replay->counter, &replay->jit);
}

void replay_release(struct jit_replay *replay)
{
	jit_machine_release(&replay->jit);
	fallback_release(&replay->fallback);
	counter_release(&replay->counter);
	shared_code_release(&replay->shared);
	free(replay->live_dumps);
}

static bool is_binary(const struct mapping *mapping)
{
	return mapping && mapping->kind == MAPPING_FILE && !mapping->object;
}

/* Returns a copy of `old` at another address. */
static struct jit_function *copy_function(struct jit_replay *replay, const struct jit_function *old,
					  u64 address)
{
	struct jit_function *copy = function_new(&replay->env->functions, old->source, old->name,
						 address, old->size, function_eh_frame(old));

	copy->records = old->records;
	return copy;
}

/* Ends the function at `from`, and points `to` at a copy of it. Returns false if there is none. */
static bool follow_move(struct jit_replay *replay, const struct process *process, u64 from,
			struct mapping *to)
{
	const struct mapping *old = maps_find(process->maps, from);
	const struct jit_function *function = old ? old->object : NULL;

	if (!function || !function->source || old->start != from || old->pgoff)
		return false;
	to->object = copy_function(replay, function, to->start);
	to->end = MIN(to->end, range_end(to->start, old->end - old->start));
	jit_machine_erase(&replay->jit, process->pid, old->start, old->end);
	return true;
}

/* Moves a function inside a binary to the binary's second copy, if there is one (v8_builtins.h). */
static bool follow_copy(struct jit_replay *replay, const struct process *process,
			struct jitdump *dump, struct mapping *mapping)
{
	const struct mapping *file = maps_find(process->maps, mapping->start);
	u64 distance;

	if (!is_binary(file) || !(replay->env->has_user_stacks || dump->header.is_from_v8))
		return false;
	distance = distance_to_copy(&dump->binary_copy, process, file, mapping->start);
	if (!distance)
		return false;
	mapping->start += distance;
	mapping->end += distance;
	mapping->object = copy_function(replay, mapping->object, mapping->start);
	return true;
}

/* Tells whether a newer mapping, or the same function, already holds the function's address. */
static bool is_superseded(const struct jit_replay *replay, const struct process *process,
			  const struct change *change)
{
	const struct mapping *existing = maps_find(process->maps, change->mapping.start);

	if (!existing || existing->kind == MAPPING_ANONYMOUS)
		return false;
	/* A child writes again what its parent had buffered at the fork, often much later. */
	if (existing->object && existing->since == change->time &&
	    existing->end == change->mapping.end && change->time < replay->env->replayed_until)
		return true;
	/* perf's synthesized MMAPs have time 0, but show the start of the recording. */
	return existing->since ? existing->since > change->time :
				 !existing->object && change->time < replay->jit.recording_start;
}

static void place_function(struct jit_replay *replay, const struct process *process,
			   struct replay_item *item)
{
	struct change *change = &item->change;
	struct jitdump *dump = item->dump;

	if (!process)
		return;
	if (item->kind == REPLAY_MOVE) {
		if (is_superseded(replay, process, change) ||
		    !follow_move(replay, process, item->moved_from, &change->mapping))
			return;
	} else if (!follow_copy(replay, process, dump, &change->mapping)) {
		/* libdw cannot unwind through an image that lies inside a binary. */
		if (is_superseded(replay, process, change) ||
		    (replay->env->has_user_stacks &&
		     is_binary(maps_find(process->maps, change->mapping.start))))
			return;
	}
	if (!jit_machine_place(&replay->jit, change))
		return;
	dump->stats.injected += item->kind == REPLAY_LOAD;
	dump->stats.late += change->time + HARMLESS_DELAY_NS <
			    MAX(replay->jit.earliest, replay->env->replayed_until);
}

/* Places a function in the process that compiled it, and in those that share its memory. */
static void replay_function(struct jit_replay *replay, struct replay_item *item)
{
	const struct machine *machine = &replay->jit.machine;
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
			machine_find(&replay->jit.machine, other->marker.runtime->ns.pid);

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

static void replay_load(struct jit_replay *replay, const struct queued_function *queued)
{
	struct function_store *functions = &replay->env->functions;
	struct replay_item item = queued->item;
	struct mapping *mapping = &item.change.mapping;
	const struct span eh_frame = { (const u8 *)queued->name + strlen(queued->name) + 1,
				       queued->eh_frame_size };
	struct jit_function *function =
		function_new(functions, &item.dump->source, queued->name, mapping->start,
			     mapping->end - mapping->start, eh_frame);

	source_put(functions, &item.dump->source);
	function->records = queued->records;
	mapping->object = function;
	replay_function(replay, &item);
}

static void replay_change(struct jit_replay *replay, const struct replay_item *item)
{
	const struct change *change = &item->change;

	shared_code_apply(&replay->shared, item);
	if (change->kind == CHANGE_EXEC || change->kind == CHANGE_FORK)
		fallback_stop(&replay->fallback, change->pid);
	jit_machine_apply(&replay->jit, change);
	if (change->kind == CHANGE_MAP && change->mapping.kind == MAPPING_ANONYMOUS)
		fallback_fill(&replay->fallback, *change);
	if (change->kind == CHANGE_EXIT && !machine_find(&replay->jit.machine, change->pid)) {
		fallback_stop(&replay->fallback, change->pid);
		counter_note_exit(&replay->counter, change->pid);
	}
	if (item->dump)
		replay_marker(replay, item->dump);
}

static void replay_one(struct jit_replay *replay, const void *queued)
{
	struct replay_item item = *(const struct replay_item *)queued;

	switch (item.kind) {
	case REPLAY_CHANGE:
		replay_change(replay, &item);
		break;
	case REPLAY_CODE_AREA:
	case REPLAY_INACCESSIBLE:
		jit_machine_note_area(&replay->jit, &item.change, item.kind == REPLAY_CODE_AREA);
		break;
	case REPLAY_LOAD:
		replay_load(replay, queued);
		break;
	case REPLAY_MOVE:
		replay_function(replay, &item);
		break;
	case REPLAY_PERF_MAP:
		fallback_start(&replay->fallback, &replay->env->host, item.runtime,
			       item.change.time);
		break;
	case REPLAY_UNLISTED_START:
		jit_machine_start_using_all(&replay->jit, item.change.pid);
		break;
	case REPLAY_UNLISTED_END:
		jit_machine_stop_using_all(&replay->jit, item.change.pid);
		break;
	}
}

static bool is_unlisted_span(const struct replay_item *item)
{
	return item->kind == REPLAY_UNLISTED_START || item->kind == REPLAY_UNLISTED_END;
}

static bool may_add_code(const struct replay_item *item)
{
	const struct mapping *mapping = &item->change.mapping;

	if (item->kind != REPLAY_CHANGE)
		return !is_unlisted_span(item);
	return item->change.kind == CHANGE_MAP &&
	       (mapping->object || mapping->kind == MAPPING_ANONYMOUS);
}

struct error *replay_until(struct jit_replay *replay, u64 until)
{
	struct jit_env *env = replay->env;
	struct error *flush_error = unlisted_flush(&replay->unlisted, &env->queue), *err;
	struct order_item popped;

	counter_flush(&replay->counter);
	while (!(err = order_pop(&env->queue, until, &popped)) && popped.bytes.data) {
		const struct replay_item *item = (const void *)popped.bytes.data;

		/* While there is no JIT code, the samples can wait, since they would find none. */
		if (!jit_machine_is_all_native(&replay->jit) || may_add_code(item))
			counter_advance(&replay->counter, popped.time);
		/* Advancing makes new mappings newer, which could cost a late sample its name. */
		if (!is_unlisted_span(item))
			jit_machine_advance(&replay->jit, popped.time);
		replay_one(replay, popped.bytes.data);
	}
	counter_advance(&replay->counter, until);
	jit_machine_catch_up(&replay->jit, until);
	env->replayed_until = MAX(env->replayed_until, until);
	return error_first(flush_error, err);
}
