#include "placer.h"

#include <sys/mman.h>

#include "dump.h"
#include "step.h"

/* A dump's times are a little out of order by nature. Later than this, samples go unnamed. */
#define HARMLESS_DELAY_NS (10 * NSEC_PER_MSEC)

void placer_release(struct placer *placer)
{
	machine_release(&placer->machine);
	buffer_release(&placer->record);
	free(placer->hidden);
}

/* Maps a function, for us and for the reader. */
static void inject(struct placer *placer, const struct change *change)
{
	const struct mapping *function = &change->mapping;
	const struct dump_image *image = function->object;
	const struct marker *marker = &image->dump->marker;
	struct sample_id id = marker->sample_id;
	const struct mmap mmap = {
		.pid = change->pid,
		.tid = change->tid,
		.start = function->start,
		.size = function->end - function->start,
		.pgoff = function->pgoff,
		.build_id = image->image.id,
		.prot = PROT_READ | PROT_EXEC,
		.flags = MAP_PRIVATE,
		.path = image->image.path,
	};

	id.pid = change->pid;
	id.tid = change->tid;
	id.time = MAX(change->time, placer->earliest);
	mmap_put(&mmap, marker->event, &id, &placer->record);
	writer_put(placer->writer, &placer->record);
	machine_apply(&placer->machine, change);
	placer->nr_mappings++;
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

static void play_function(struct placer *placer, struct step *step)
{
	struct change *change = &step->change;
	const struct process *process = machine_find(&placer->machine, change->pid);
	struct dump *dump = step->dump;
	const struct dump_image *image;

	/* Code from after an exit or an exec would name another program's samples. */
	if (!process || (change->pid == dump->marker.pid && process->since > dump->marker.time))
		return;
	if (step->moved_from)
		follow_move(process, step->moved_from, &change->mapping);
	image = change->mapping.object;
	if (!image || !image->image.path)
		return;

	inject(placer, change);
	dump->nr_placed += !step->moved_from;
	dump->nr_late += change->time + HARMLESS_DELAY_NS < placer->earliest;
}

static void note_hidden(void *context, const struct mapping *mapping)
{
	struct placer *placer = context;

	if (mapping->object)
		ARRAY_APPEND(placer->hidden, placer->nr_hidden, *mapping);
}

/* A file replaces the functions that it covers. An anonymous area only grew, or was protected. */
static void play_change(struct placer *placer, struct change *change)
{
	const struct process *process = machine_find(&placer->machine, change->pid);
	const struct mapping *area = &change->mapping;

	placer->nr_hidden = 0;
	if (process && change->kind == CHANGE_MAP && area->kind == MAPPING_ANONYMOUS)
		maps_visit(process->maps, area->start, area->end, note_hidden, placer);
	machine_apply(&placer->machine, change);

	/* Readers keep equal times in order of arrival, so these go on top. */
	for (size_t i = 0; i < placer->nr_hidden; i++) {
		change->mapping = placer->hidden[i];
		inject(placer, change);
	}
}

struct error *placer_play(struct placer *placer, struct order *steps, u64 until)
{
	struct order_item item;
	struct error *err;

	while (!(err = order_pop(steps, until, &item)) && item.bytes.data) {
		struct step step;

		memcpy(&step, item.bytes.data, sizeof(step));
		if (step.dump)
			play_function(placer, &step);
		else
			play_change(placer, &step.change);
	}
	return err;
}
