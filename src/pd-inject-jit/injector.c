#include "injector.h"

#include <fnmatch.h>
#include <sys/mman.h>

#include "base/os/clock.h"
#include "base/os/io.h"
#include "base/text.h"
#include "summary.h"

#define STEP_MEMORY (4 * MIB)

/* How often --max-delay is checked while no input comes. */
#define IDLE_MS 50

must_check static struct error *begin(void *state, struct filter *filter)
{
	struct injector *injector = state;
	struct context *context = &injector->context;
	struct error *err = cache_init(&context->cache, injector->cache_directory);

	if (err)
		return err;
	if (!context->cache.path)
		return error_new(ERROR_USAGE, "JIT images need a cache; name one with --cache");
	injector->filter = filter;
	filter->idle_ms = injector->max_delay == NO_LIMIT ? 0 : IDLE_MS;
	injector->record.swap = filter->reader.header.swap;
	placer_init(&injector->placer, context, &filter->job.writer, injector->record.swap);
	host_init(&context->host, &filter->reader.header, &filter->reader.input.identity);
	order_init(&context->steps, STEP_MEMORY);
	context->steps.may_grow = true;
	raise_file_limit();
	return NULL;
}

/* Some runtimes map their code twice, from a file that they have deleted or keep in memory. */
static bool is_scratch_file(const char *path)
{
	return starts_with(path, "/dev/shm/") || strstr(path, " (deleted)");
}

/* Ours, or one of perf inject's. */
static bool is_jit_image(const char *path)
{
	return !fnmatch("jitted-+([0-9])?(-+([0-9])).so", last_component(path), FNM_EXTMATCH);
}

static void classify_mapping(struct injector *injector, const struct mmap *mmap,
			     struct change *change)
{
	const struct header *header = &injector->filter->reader.header;
	struct context *context = &injector->context;
	struct mapping *mapping = &change->mapping;

	mapping->path_hash = hash_bytes(mmap->path, strlen(mmap->path));
	if (mapping->kind == MAPPING_FILE && is_jit_image(mmap->path))
		mapping->object = mapper_leave_alone(&injector->placer.mapper, change->pid);
	else if (mapping->kind == MAPPING_FILE && !mmap->build_id.size &&
		 is_scratch_file(mmap->path) && sources_find(&injector->sources, change->pid) &&
		 (mmap->flags & MAP_SHARED))
		mapping->kind = MAPPING_ANONYMOUS;

	for (; injector->nr_events_seen < header->nr_events; injector->nr_events_seen++)
		context->has_user_stacks |= !!(
			header->events[injector->nr_events_seen]->sample_type & SAMPLE_STACK_USER);
	/* Unwinding tables may hide anonymous data, which nothing looks up. */
	if (context->has_user_stacks &&
	    (mapping->kind != MAPPING_ANONYMOUS || (mmap->prot & PROT_EXEC)))
		machine_apply(&context->taken, change);
}

must_check static struct error *on_change(struct injector *injector, const struct record *rec)
{
	struct writer *writer = &injector->filter->job.writer;
	struct context *context = &injector->context;
	struct step step = { STEP_CHANGE };
	const struct mapping *mapping = &step.change.mapping;
	struct mmap mmap = { 0 };
	struct error *err;

	if ((err = change_decode(rec, &step.change, &mmap)))
		return err;
	if (record_is_mmap(rec))
		host_observe(&context->host, rec, &mmap);
	if (step.change.kind == CHANGE_NONE) {
		writer_pass(writer, rec);
		return NULL;
	}
	if (step.change.kind == CHANGE_MAP)
		classify_mapping(injector, &mmap, &step.change);
	else if (step.change.kind == CHANGE_EXIT)
		machine_apply(&context->taken, &step.change);

	if (sources_note(&injector->sources, context, rec, &mmap, &step)) {
		mmap.start = mapping->start;
		mmap.size = mapping->end - mapping->start;
		mmap.pgoff = mapping->pgoff;
		mmap_put_changed(rec, &mmap, &injector->record);
		writer_put(writer, &injector->record);
		injector->nr_trimmed++;
	} else {
		writer_pass(writer, rec);
	}
	return step_push(&context->steps, &step);
}

must_check static struct error *on_sample(struct injector *injector, const struct record *rec)
{
	struct sources *sources = &injector->sources;
	struct sample_id id;

	writer_pass(&injector->filter->job.writer, rec);
	if (unlikely(!rec->event))
		return NULL;
	id = sample_id_decode(rec);
	if (unlikely(sources->nr_unsampled) && id.pid != sources->last_sampled)
		sources_note_sampled(sources, id.pid);
	if (record_cpumode(rec) != CPUMODE_USER)
		return NULL;
	return tally_note(&injector->placer.tally, &injector->context.steps,
			  (struct run_sample){ id.time, id.ip, id.pid });
}

static bool is_overdue(const struct injector *injector)
{
	if (injector->max_delay == NO_LIMIT)
		return false;
	return injector->max_delay == 0 ||
	       (injector->withheld_since &&
		(double)(clock_now(CLOCK_MONOTONIC) - injector->withheld_since) >=
			injector->max_delay * NSEC_PER_SEC);
}

/* Injects what is known, and says if that is enough for a round to pass. */
must_check static struct error *catch_up(struct injector *injector, bool *may_pass)
{
	struct context *context = &injector->context;
	u64 known = injector->in.horizon;
	struct error *err;

	context->batch = injector->filter->batch;
	if ((err = sources_advance(&injector->sources, context,
				   is_overdue(injector) ? OVERDUE : CAN_WAIT, &known)) ||
	    (err = placer_play(&injector->placer, known)))
		return err;

	*may_pass = known >= injector->out.next_horizon;
	if (*may_pass) {
		rounds_note(&injector->out, injector->in.newest);
		rounds_finish(&injector->out);
		injector->placer.mapper.earliest = injector->out.horizon;
		injector->withheld_since = 0;
	}
	return NULL;
}

must_check static struct error *on_round(struct injector *injector, const struct record *rec)
{
	bool may_pass = false;
	struct error *err;

	rounds_finish(&injector->in);
	err = catch_up(injector, &may_pass);
	if (may_pass)
		writer_pass(&injector->filter->job.writer, rec);
	else if (!injector->withheld_since)
		injector->withheld_since = clock_now(CLOCK_MONOTONIC);
	injector->nr_rounds_withheld += !may_pass;
	return err;
}

must_check static struct error *on_idle(void *state)
{
	struct injector *injector = state;
	bool may_pass = false;
	struct error *err = injector->withheld_since && is_overdue(injector) ?
				    catch_up(injector, &may_pass) :
				    NULL;

	if (may_pass) {
		finished_round_put(&injector->record);
		writer_put(&injector->filter->job.writer, &injector->record);
		injector->nr_rounds_withheld--;
	}
	return err;
}

must_check static struct error *on_record(void *state, const struct record *rec)
{
	struct injector *injector = state;
	struct context *context = &injector->context;

	rounds_note(&injector->in, rec->time);
	if (unlikely(rec->time < injector->placer.recording_start) && rec->time)
		injector->placer.recording_start = rec->time;
	if (likely(rec->type == RECORD_SAMPLE))
		return on_sample(injector, rec);
	if (rec->type == RECORD_FINISHED_ROUND)
		return on_round(injector, rec);

	if (rec->type == RECORD_NAMESPACES)
		pid_namespaces_note(&context->pid_namespaces, rec);
	if (rec->type == RECORD_TIME_CONV && !context->cycles.mult)
		context->cycles = cycle_clock_decode(rec);
	return on_change(injector, rec);
}

must_check static struct error *end(void *state)
{
	struct injector *injector = state;
	struct context *context = &injector->context;
	struct report *report = &injector->filter->job.report;
	u64 known = injector->in.newest;
	struct error *err;

	context->batch = injector->filter->batch + 1;
	err = sources_advance(&injector->sources, context, LAST_CHANCE, &known);
	err = error_first(err, placer_play(&injector->placer, injector->in.newest));
	give_account(report, &injector->sources, &injector->placer, injector->max_unnamed);
	report_count(report, "mappings_trimmed", injector->nr_trimmed);
	report_count(report, "rounds_withheld", injector->nr_rounds_withheld);
	err = error_first(err, error_take(&context->cache_error));

	sources_release(&injector->sources);
	placer_release(&injector->placer);
	buffer_release(&injector->record);
	context_release(context);
	return err;
}

const struct filter_hooks injector_hooks = { begin, on_record, end, on_idle };
