#include "injector.h"

#include <sys/mman.h>

#include "base/diag.h"
#include "base/io.h"
#include "step.h"

#define STEP_MEMORY MIB

static struct error *begin(void *state, struct filter *filter)
{
	struct injector *injector = state;
	struct dump_context *context = &injector->context;
	struct error *err = cache_init(&context->cache, injector->cache_directory);

	if (err)
		return err;
	injector->filter = filter;
	injector->placer.writer = &filter->job.writer;
	injector->placer.record.swap = injector->record.swap = filter->reader.header.swap;
	host_init(&context->host, &filter->reader.header, &filter->reader.input.identity);
	order_init(&context->steps, STEP_MEMORY);
	raise_file_limit();
	return NULL;
}

/* On attaching, perf lists the marker for the runtime and again for each child that it forked. */
static bool is_followed(const struct injector *injector, const struct marker *marker)
{
	for (size_t i = 0; i < injector->nr_open_dumps; i++)
		if (!marker->time &&
		    inode_equal(&marker->inode, &injector->open_dumps[i]->marker.inode))
			return true;
	return false;
}

static void follow_marker(struct injector *injector, const struct record *rec,
			  const struct mmap *mmap)
{
	struct marker marker = {
		.path = (char *)mmap->path,
		.pid = mmap->pid,
		.inner_pid = jit_marker_pid(mmap->path),
		.time = rec->time,
		.inode = mmap->inode,
		.event = rec->event,
	};
	struct dump_file file;
	struct dump *dump;

	if (!rec->event || !rec->event->trailer.time) {
		diag_unresolved(mmap->path, "the capture has no times; record with --timestamp");
		return;
	}
	if (is_followed(injector, &marker) ||
	    !marker_open_dump(&marker, &injector->places, &injector->context.host, &file))
		return;

	marker.path = xstrdup(mmap->path);
	marker.sample_id = sample_id_decode(rec);
	dump = dump_new(&marker, &file);
	ARRAY_APPEND(injector->dumps, injector->nr_dumps, dump);
	ARRAY_APPEND(injector->open_dumps, injector->nr_open_dumps, dump);
}

/* Tells the process's dumps of a change as it arrives. Returns true if a mapping was trimmed. */
static bool notify_dumps(struct injector *injector, struct change *change, bool is_executable)
{
	for (size_t i = 0; i < injector->nr_open_dumps; i++) {
		struct dump *dump = injector->open_dumps[i];

		if (dump->marker.pid != change->pid || change->time < dump->marker.time)
			continue;
		if (change->kind == CHANGE_MAP && !dump->replaced && !dump->leader_exited)
			return anonymous_trim(&dump->anonymous, &change->mapping, is_executable);
		if (change->kind == CHANGE_EXEC || change->kind == CHANGE_FORK)
			dump->replaced |= change->time > dump->marker.time;
		if (change->kind == CHANGE_EXIT && change->tid == change->pid)
			dump->leader_exited = true;
	}
	return false;
}

static struct error *on_side_band(struct injector *injector, const struct record *rec)
{
	struct writer *writer = &injector->filter->job.writer;
	struct step step = { 0 };
	const struct mapping *mapping = &step.change.mapping;
	struct mmap mmap = { 0 };
	struct error *err;

	if ((err = change_decode(rec, &step.change, &mmap)))
		return err;
	if (record_is_mmap(rec))
		host_observe(&injector->context.host, rec, &mmap);
	if (step.change.kind == CHANGE_NONE) {
		writer_pass(writer, rec);
		return NULL;
	}

	if (notify_dumps(injector, &step.change, mmap.prot & PROT_EXEC)) {
		mmap.start = mapping->start;
		mmap.size = mapping->end - mapping->start;
		mmap.pgoff = mapping->pgoff;
		mmap_put_changed(rec, &mmap, &injector->record);
		writer_put(writer, &injector->record);
		injector->nr_trimmed++;
	} else {
		writer_pass(writer, rec);
	}
	if (step.change.kind == CHANGE_MAP && mapping->kind == MAPPING_JIT_MARKER)
		follow_marker(injector, rec, &mmap);
	return order_push(&injector->context.steps, rec->time, &step, sizeof(step));
}

/* Advances the dumps towards `*known`, and lowers that to what they all cover. */
static struct error *advance_dumps(struct injector *injector, u64 *known)
{
	const u64 wanted = *known;
	struct error *err = NULL;
	size_t still_open = 0;

	for (size_t i = 0; i < injector->nr_open_dumps; i++) {
		struct dump *dump = injector->open_dumps[i];

		if (!err)
			err = dump_advance(dump, &injector->context, wanted,
					   injector->filter->batch);
		if (!dump_is_open(dump))
			continue;
		if (dump->may_grow)
			*known = MIN(*known, dump->covered);
		injector->open_dumps[still_open++] = dump;
	}
	injector->nr_open_dumps = still_open;
	return err;
}

static struct error *on_round(struct injector *injector, const struct record *rec)
{
	struct error *err;
	u64 known;

	rounds_finish(&injector->in);
	known = injector->in.horizon;
	if ((err = advance_dumps(injector, &known)) ||
	    (err = placer_play(&injector->placer, &injector->context.steps, known)))
		return err;

	if (known < injector->out.next_horizon) {
		injector->nr_rounds_withheld++;
		return NULL;
	}
	rounds_note(&injector->out, injector->in.newest);
	rounds_finish(&injector->out);
	injector->placer.earliest = injector->out.horizon;
	writer_pass(&injector->filter->job.writer, rec);
	return NULL;
}

static struct error *on_record(void *state, const struct record *rec)
{
	struct injector *injector = state;

	rounds_note(&injector->in, rec->time);
	if (likely(rec->type == RECORD_SAMPLE)) {
		writer_pass(&injector->filter->job.writer, rec);
		return NULL;
	}
	if (rec->type == RECORD_FINISHED_ROUND)
		return on_round(injector, rec);
	return on_side_band(injector, rec);
}

static void note_losses(const struct dump *dump)
{
	const char *path = dump->marker.path;

	if (dump->nr_malformed)
		diag_unresolved(path, "%" PRIu64 " malformed records were skipped",
				dump->nr_malformed);
	if (dump->nr_strangers)
		diag_unresolved(path,
				"%" PRIu64 " functions are of other processes in its namespace",
				dump->nr_strangers);
	if (dump->nr_late)
		diag_unresolved(
			path, "%" PRIu64 " functions were written too late for their first samples",
			dump->nr_late);
	if (dump->nr_functions && !dump->nr_placed && dump->images[0]->image.path)
		diag_unresolved(path,
				"none of its functions dates from the recorded life of pid %d",
				dump->marker.pid);
}

static void account(const struct injector *injector)
{
	struct report *report = &injector->filter->job.report;
	u64 functions = 0, images = 0;

	for (size_t i = 0; i < injector->nr_dumps; i++) {
		const struct dump *dump = injector->dumps[i];

		note_losses(dump);
		functions += dump->nr_placed;
		for (size_t j = 0; j < dump->nr_images; j++)
			images += !!dump->images[j]->image.path;
	}
	report_count(report, "dumps", injector->nr_dumps);
	report_count(report, "functions", functions);
	report_count(report, "images", images);
	report_count(report, "mappings_injected", injector->placer.nr_mappings);
	report_count(report, "mappings_trimmed", injector->nr_trimmed);
	report_count(report, "rounds_withheld", injector->nr_rounds_withheld);
}

static void release(struct injector *injector)
{
	for (size_t i = 0; i < injector->nr_dumps; i++)
		dump_free(injector->dumps[i]);
	free(injector->dumps);
	free(injector->open_dumps);
	placer_release(&injector->placer);
	buffer_release(&injector->record);
	order_release(&injector->context.steps);
	cache_release(&injector->context.cache);
}

static struct error *end(void *state)
{
	struct injector *injector = state;
	struct dump_context *context = &injector->context;
	struct error *err = NULL;

	for (size_t i = 0; i < injector->nr_open_dumps; i++)
		err = error_first(
			err, dump_finish(injector->open_dumps[i], context, injector->in.newest));
	err = error_first(err,
			  placer_play(&injector->placer, &context->steps, injector->in.newest));
	account(injector);
	release(injector);
	return error_first(err, error_take(&context->cache_error));
}

const struct filter_hooks injector_hooks = { begin, on_record, end };
