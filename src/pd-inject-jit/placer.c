#include "placer.h"

#include <sys/mman.h>

#include "base/clock.h"
#include "base/diag.h"
#include "owner.h"

/* A dump's times are a little out of order by nature. Later than this, samples go unnamed. */
#define HARMLESS_DELAY_NS (10 * NSEC_PER_MSEC)

/* A file's time lags by up to a tick. */
#define FILE_TIME_SLACK_NS (20 * NSEC_PER_MSEC)

struct pid_notes {
	pid_t pid;
	bool is_left_alone;
	const struct runtime *map_owner; /* whose perf map applies */
	UT_hash_handle hh;
};

/* Stands for the images that the input maps. Having no path, it is never injected. */
static struct jit_image foreign_image;

void placer_release(struct placer *placer)
{
	machine_release(&placer->machine);
	tally_release(&placer->tally);
	HASH_RELEASE(placer->notes, free);
	buffer_release(&placer->record);
	free(placer->live_dumps);
	free(placer->pending);
}

static struct pid_notes *find_notes(const struct placer *placer, pid_t pid)
{
	struct pid_notes *notes;

	HASH_FIND_INT(placer->notes, &pid, notes);
	return notes;
}

static struct pid_notes *notes_for(struct placer *placer, pid_t pid)
{
	struct pid_notes *notes = find_notes(placer, pid);

	if (!notes) {
		notes = xzalloc(sizeof(*notes));
		notes->pid = pid;
		HASH_ADD_INT(placer->notes, pid, notes);
	}
	return notes;
}

void *placer_leave_alone(struct placer *placer, pid_t pid)
{
	notes_for(placer, pid)->is_left_alone = true;
	return &foreign_image;
}

bool placer_left_alone(const struct placer *placer, pid_t pid)
{
	const struct pid_notes *notes = find_notes(placer, pid);

	return notes && notes->is_left_alone;
}

/* Maps a piece of an image, for us and for the reader. False if it is not to be. */
static bool inject(struct placer *placer, const struct change *change)
{
	const struct mapping *piece = &change->mapping;
	const struct jit_image *image = piece->object;
	struct sample_id id = image->sample_id;
	const struct mmap mmap = {
		.pid = change->pid,
		.tid = change->tid,
		.start = piece->start,
		.size = piece->end - piece->start,
		.pgoff = piece->pgoff - image->image.origin,
		.build_id = image->image.id,
		.prot = PROT_READ | PROT_EXEC,
		.flags = MAP_PRIVATE,
		.path = image->image.path,
	};

	if (!mmap.path || placer_left_alone(placer, change->pid))
		return false;
	id.pid = change->pid;
	id.tid = change->tid;
	id.time = MAX(change->time, placer->earliest);
	mmap_put(&mmap, image->event, &id, &placer->record);
	writer_put(placer->writer, &placer->record);
	machine_apply(&placer->machine, change);
	placer->nr_mappings++;
	return true;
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

struct copy_search {
	const struct mapping *original;
	u64 address, distance;
};

static void note_copy(void *context, const struct mapping *other)
{
	struct copy_search *search = context;
	const struct mapping *original = search->original;
	u64 offset = original->pgoff + (search->address - original->start) - other->pgoff;

	if (other != original && other->kind == MAPPING_FILE && !other->object &&
	    other->path_hash == original->path_hash && offset < other->end - other->start)
		search->distance = other->start + offset - search->address;
}

/*
 * V8's built-in functions lie inside its binary, which it maps a second time, nearer
 * to its other code. libdw can unwind neither through an image inside a binary, nor
 * through a binary at two addresses. So the image goes over the second copy.
 */
static bool move_to_copy(const struct process *process, struct step *step)
{
	struct mapping *piece = &step->change.mapping;
	struct jit_image *image = piece->object;
	const struct mapping *there = maps_find(process->maps, piece->start);
	bool in_a_file = there && there->kind == MAPPING_FILE && !there->object;

	if (in_a_file && !image->looked_for_copy) {
		struct copy_search search = { there, piece->start };

		maps_visit(process->maps, 0, UINT64_MAX, note_copy, &search);
		image->to_copy = search.distance;
		image->looked_for_copy = true;
	}
	if (in_a_file || step->kind == STEP_TABLES) {
		piece->start += image->to_copy;
		piece->end += image->to_copy;
	}
	return !in_a_file || image->to_copy;
}

static void play_function(struct placer *placer, struct step *step)
{
	struct change *change = &step->change;
	struct dump *dump = step->dump;
	const struct process *process =
		dump->is_garbled ? NULL : find_owner(&placer->machine, dump, change);

	if (!process || must_yield(placer, process, change))
		return;
	if (step->moved_from)
		follow_move(process, step->moved_from, &change->mapping);
	if (!change->mapping.object ||
	    (placer->context->has_user_stacks && !move_to_copy(process, step)))
		return;
	if (!inject(placer, change) || step->kind == STEP_TABLES)
		return;
	dump->nr_placed += !step->moved_from;
	dump->nr_late += change->time + HARMLESS_DELAY_NS < placer->earliest;
}

static void note_piece(void *context, const struct mapping *mapping)
{
	struct placer *placer = context;

	if (mapping->object)
		ARRAY_APPEND(placer->pending, placer->nr_pending, *mapping);
}

struct gap_check {
	const struct mapping *entry;
	bool is_free;
};

/* Under --max-delay a map is read as it grows, and a later line replaces an earlier one. */
static void note_obstacle(void *context, const struct mapping *there)
{
	struct gap_check *check = context;
	const struct mapping *entry = check->entry;
	bool is_earlier_line = entry->is_doubtful && there->object && !there->since &&
			       there->object != entry->object;

	check->is_free &= there->kind == MAPPING_ANONYMOUS || is_earlier_line;
}

/* A perf map names only anonymous memory that has no better name. */
static void fill_from_map(struct placer *placer, struct change change, u64 start, u64 end)
{
	const struct process *process = machine_find(&placer->machine, change.pid);
	const struct pid_notes *notes = find_notes(placer, change.pid);

	if (!process || !notes || !notes->map_owner)
		return;
	placer->nr_pending = 0;
	maps_visit(notes->map_owner->map.entries, start, end, note_piece, placer);
	change.kind = CHANGE_MAP;
	for (size_t i = 0; i < placer->nr_pending; i++) {
		const struct mapping *entry = &placer->pending[i];
		struct gap_check check = { entry, maps_find_overlap(process->maps, entry->start,
								    entry->end) };

		maps_visit(process->maps, entry->start, entry->end, note_obstacle, &check);
		change.mapping = *entry;
		placer->nr_from_maps += check.is_free && inject(placer, &change);
	}
}

static bool map_is_stale(struct placer *placer, const struct runtime *runtime,
			 const struct process *process)
{
	struct host *host = &placer->context->host;
	s64 born = process->since ? (s64)process->since : runtime->ns.started;

	return born && !host_objection(host, process->since) &&
	       host_capture_time(host, CLOCK_REALTIME, timespec_ns(runtime->map.status.st_mtim)) <
		       born - FILE_TIME_SLACK_NS;
}

static void play_perf_map(struct placer *placer, struct step *step)
{
	const struct runtime *runtime = step->runtime;
	const struct process *process = machine_find(&placer->machine, runtime->ns.pid);

	if (!process || process->since > runtime->newest_evidence)
		return;
	if (map_is_stale(placer, runtime, process)) {
		diag_verbose("%s is older than pid %d, and is ignored", runtime->map.path,
			     process->pid);
		return;
	}
	notes_for(placer, process->pid)->map_owner = runtime;
	step->change.tid = process->pid;
	fill_from_map(placer, step->change, 0, UINT64_MAX);
}

/* Two containers that share a directory both write jit-1.dump, each over the other. */
static void play_marker(struct placer *placer, struct dump *dump)
{
	size_t kept = 0;

	for (size_t i = 0; i < placer->nr_live_dumps; i++) {
		struct dump *other = placer->live_dumps[i];
		const struct process *process =
			machine_find(&placer->machine, other->marker.runtime->ns.pid);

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

/* A file replaces the functions that it covers. An anonymous area only grew, or was protected. */
static void play_change(struct placer *placer, const struct change *change)
{
	const struct process *process = machine_find(&placer->machine, change->pid);
	const struct mapping *area = &change->mapping;
	const bool is_anonymous = change->kind == CHANGE_MAP && area->kind == MAPPING_ANONYMOUS;
	struct pid_notes *notes = find_notes(placer, change->pid);
	struct change again = *change;

	if (notes && (change->kind == CHANGE_EXEC || change->kind == CHANGE_FORK))
		notes->map_owner = NULL;
	placer->nr_pending = 0;
	if (process && is_anonymous)
		maps_visit(process->maps, area->start, area->end, note_piece, placer);
	machine_apply(&placer->machine, change);

	/* Readers keep equal times in order of arrival, so these go on top. */
	for (size_t i = 0; i < placer->nr_pending; i++) {
		again.mapping = placer->pending[i];
		inject(placer, &again);
	}
	if (is_anonymous)
		fill_from_map(placer, *change, area->start, area->end);
}

static void play_step(struct placer *placer, struct step *step)
{
	if (step->kind == STEP_PERF_MAP)
		play_perf_map(placer, step);
	else if (step->kind != STEP_CHANGE)
		play_function(placer, step);
	else
		play_change(placer, &step->change);
	if (step->kind == STEP_CHANGE && step->dump)
		play_marker(placer, step->dump);
}

struct error *placer_play(struct placer *placer, u64 until)
{
	struct context *context = placer->context;
	struct order_item item;
	struct error *err = tally_flush(&placer->tally, &context->steps);

	while (!err && !(err = order_pop(&context->steps, until, &item)) && item.bytes.data) {
		struct step step;

		tally_until(&placer->tally, &placer->machine, item.time);
		memcpy(&step.kind, item.bytes.data, sizeof(step.kind));
		if (step.kind == STEP_SAMPLES) {
			tally_begin(&placer->tally, item.bytes);
		} else {
			memcpy(&step, item.bytes.data, sizeof(step));
			play_step(placer, &step);
		}
	}
	tally_until(&placer->tally, &placer->machine, until);
	context->played = MAX(context->played, until);
	return err;
}
