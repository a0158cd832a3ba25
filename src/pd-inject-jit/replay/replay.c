#include "replay.h"

#include "find_process.h"
#include "v8_builtins.h"

/* A dump's times are a little out of order by nature. Later than this, samples go unnamed. */
#define HARMLESS_DELAY_NS (10 * NSEC_PER_MSEC)

void placer_init(struct placer *placer, struct context *context, struct writer *writer, bool swap)
{
	*placer = (struct placer){
		.context = context,
		.mapper = { writer, .record.swap = swap },
		.map_filler.mapper = &placer->mapper,
		.recording_start = END_OF_TIME,
	};
}

void placer_release(struct placer *placer)
{
	mapper_release(&placer->mapper);
	map_filler_release(&placer->map_filler);
	tally_release(&placer->tally);
	free(placer->live_dumps);
}

/* Fills in which function moved. */
static void follow_move(const struct process *process, u64 from, struct mapping *to)
{
	const struct mapping *old = maps_find(process->maps, from);

	if (!old || old->start != from)
		return;
	to->object = old->object;
	to->pgoff = old->pgoff;
	to->end = MIN(to->end, range_end(to->start, old->end - old->start));
}

/* Must the function leave its place to what is there? */
static bool must_yield(const struct placer *placer, const struct process *process,
		       const struct change *change)
{
	const struct mapping *there = maps_find(process->maps, change->mapping.start);

	if (!there || there->kind == MAPPING_ANONYMOUS)
		return false;
	/* perf's opening snapshot has time 0, but is newer than all before the recording. */
	return there->since ? there->since > change->time :
			      !there->object && change->time < placer->recording_start;
}

static void play_function(struct placer *placer, struct step *step)
{
	struct change *change = &step->change;
	struct dump *dump = step->dump;
	const struct process *process =
		dump->is_garbled ? NULL : find_owner(&placer->mapper.machine, dump, change);

	if (!process || must_yield(placer, process, change))
		return;
	if (step->moved_from)
		follow_move(process, step->moved_from, &change->mapping);
	if (!change->mapping.object ||
	    (placer->context->has_user_stacks && !move_to_second_copy(process, step)))
		return;
	if (!mapper_inject(&placer->mapper, change) || step->kind == STEP_TABLES)
		return;
	dump->nr_placed += !step->moved_from;
	dump->nr_late += change->time + HARMLESS_DELAY_NS < placer->mapper.earliest;
}

/* Two containers that share a directory both write jit-1.dump, each over the other. */
static void play_marker(struct placer *placer, struct dump *dump)
{
	size_t kept = 0;

	for (size_t i = 0; i < placer->nr_live_dumps; i++) {
		struct dump *other = placer->live_dumps[i];
		const struct process *process =
			machine_find(&placer->mapper.machine, other->marker.runtime->ns.pid);

		if (!process || process->since > other->marker.time)
			continue;
		if (dump->marker.time && other->marker.runtime != dump->marker.runtime &&
		    inode_equal(&other->marker.inode, &dump->marker.inode) &&
		    other->marker.inode.generation == dump->marker.inode.generation &&
		    !dump->is_inherited)
			other->is_garbled = dump->is_garbled = true;
		placer->live_dumps[kept++] = other;
	}
	placer->nr_live_dumps = kept;
	ARRAY_APPEND(placer->live_dumps, placer->nr_live_dumps, dump);
}

/* The area only grew, or was protected; but to a reader it hides the functions in it. */
static void play_anonymous_area(struct placer *placer, const struct change *change)
{
	struct mapper *mapper = &placer->mapper;
	const struct process *process = machine_find(&mapper->machine, change->pid);
	struct change again = *change;

	mapper_collect(mapper, process ? process->maps : NULL, change->mapping.start,
		       change->mapping.end);
	machine_apply(&mapper->machine, change);

	/* Readers keep equal times in order of arrival, so these go on top. */
	for (size_t i = 0; i < mapper->nr_pieces; i++) {
		again.mapping = mapper->pieces[i];
		mapper_inject(mapper, &again);
	}
	map_filler_fill(&placer->map_filler, *change);
}

static void play_change(struct placer *placer, const struct step *step)
{
	const struct change *change = &step->change;

	if (change->kind == CHANGE_EXEC || change->kind == CHANGE_FORK)
		map_filler_forget(&placer->map_filler, change->pid);
	if (change->kind == CHANGE_MAP && change->mapping.kind == MAPPING_ANONYMOUS)
		play_anonymous_area(placer, change);
	else
		machine_apply(&placer->mapper.machine, change);
	if (step->dump)
		play_marker(placer, step->dump);
}

static void play_step(struct placer *placer, struct step *step)
{
	if (step->kind == STEP_CHANGE)
		play_change(placer, step);
	else if (step->kind == STEP_PERF_MAP)
		map_filler_adopt(&placer->map_filler, &placer->context->host, step->runtime,
				 step->change.time);
	else
		play_function(placer, step);
}

struct error *placer_play(struct placer *placer, u64 until)
{
	struct context *context = placer->context;
	struct order_item item;
	struct error *err = tally_flush(&placer->tally, &context->steps);

	while (!err && !(err = order_pop(&context->steps, until, &item)) && item.bytes.data) {
		struct step step;

		tally_until(&placer->tally, &placer->mapper.machine, item.time);
		memcpy(&step.kind, item.bytes.data, sizeof(step.kind));
		if (step.kind == STEP_SAMPLES) {
			tally_begin(&placer->tally, item.bytes);
		} else {
			memcpy(&step, item.bytes.data, sizeof(step));
			play_step(placer, &step);
		}
	}
	tally_until(&placer->tally, &placer->mapper.machine, until);
	context->played = MAX(context->played, until);
	return err;
}
