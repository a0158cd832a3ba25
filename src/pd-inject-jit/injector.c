#include "injector.h"

#include <sys/mman.h>

#include "base/os/io.h"
#include "base/text.h"
#include "pd-inject-jit/runtime/code_files.h"
#include "withholding.h"

#define QUEUE_MEMORY (4 * MIB)

must_check static struct error *begin(void *state, struct filter *filter)
{
	struct injector *injector = state;
	struct jit_env *env = &injector->env;
	struct error *err = cache_init(&env->images.cache, injector->cache_directory);

	if (err)
		return err;
	if (!env->images.cache.path)
		return error_new(ERROR_USAGE, "JIT images need a cache; name one with --cache");
	injector->filter = filter;
	injector->summary.report = &filter->job.report;
	filter->idle_ms = injector->max_delay == NO_LIMIT ? 0 : IDLE_MS;
	injector->record.swap = filter->reader.header.swap;
	replay_init(&injector->replay, env, &filter->job.writer, injector->record.swap);
	if (injector->all)
		jit_machine_choose(&injector->replay.jit, ALL_FUNCTIONS);
	host_init(&env->host, &filter->reader.header, &filter->reader.input.identity);
	order_init(&env->queue, QUEUE_MEMORY);
	env->queue.may_grow = true;
	raise_file_limit();
	return NULL;
}

/* Injects all live functions if an event has stack copies, AUX data or off-CPU stacks. */
static void note_events(struct injector *injector)
{
	const struct header *header = &injector->filter->reader.header;
	struct jit_env *env = &injector->env;

	while (injector->nr_events_seen < header->nr_events) {
		const struct event *event = header->events[injector->nr_events_seen++];

		env->has_user_stacks |= !!(event->sample_type & SAMPLE_STACK_USER);
		env->has_traces |= !!(event->sample_type & SAMPLE_AUX);
		if (env->has_user_stacks || env->has_traces || event_is_bpf_output(event))
			jit_machine_choose(&injector->replay.jit, LIVE_FUNCTIONS);
	}
}

static void classify_mapping(struct injector *injector, const struct mmap *mmap,
			     struct change *change)
{
	struct mapping *mapping = &change->mapping;

	if (mapping->kind == MAPPING_FILE && path_is_jit_image(mmap->path))
		mapping->object = jit_machine_skip_pid(&injector->replay.jit, change->pid);
	else if (mapping->kind == MAPPING_FILE &&
		 is_raw_code_file(&injector->env, mmap,
				  runtimes_find(&injector->runtimes, change->pid)))
		mapping->kind = MAPPING_ANONYMOUS;
}

/* Returns a pgoff that is equal in two mappings only if they map the same memory (see queue.h). */
static u64 memory_position(const struct mmap *mmap, enum mapping_kind kind)
{
	if (kind != MAPPING_ANONYMOUS)
		return ((u64)hash_bytes(mmap->path, strlen(mmap->path)) << 32) + mmap->pgoff;
	return mmap->inode.number ? hash_slot(mmap->inode.number, 64) + mmap->pgoff : mmap->start;
}

/* Queues the whole range of an anonymous MMAP that is executable or PROT_NONE. */
must_check static struct error *push_area(struct jit_env *env, const struct mmap *mmap,
					  struct replay_item item)
{
	if (item.change.kind != CHANGE_MAP || item.change.mapping.kind != MAPPING_ANONYMOUS ||
	    (mmap->prot && !(mmap->prot & PROT_EXEC)))
		return NULL;
	item.kind = mmap->prot ? REPLAY_CODE_AREA : REPLAY_INACCESSIBLE;
	item.change.mapping.pgoff = memory_position(mmap, MAPPING_ANONYMOUS);
	return replay_push(&env->queue, &item);
}

must_check static struct error *push_change(struct jit_env *env, const struct mmap *mmap,
					    struct replay_item item)
{
	if (item.change.kind == CHANGE_MAP)
		item.change.mapping.pgoff = memory_position(mmap, item.change.mapping.kind);
	return replay_push(&env->queue, &item);
}

/* Writes and queues an MMAP once for each of `parts`, trimmed to that part. */
must_check static struct error *put_parts(struct injector *injector, const struct record *rec,
					  struct mmap mmap, struct replay_item item,
					  const struct maps *parts)
{
	const struct mapping *part;
	struct error *err = NULL;

	injector->nr_trimmed++;
	for (u64 at = 0; (part = maps_find_overlap(parts, at, UINT64_MAX)); at = part->end) {
		item.change.mapping = *part;
		mmap.start = part->start;
		mmap.size = part->end - part->start;
		mmap.pgoff = part->pgoff;
		mmap_put_changed(rec, &mmap, &injector->record);
		writer_put(&injector->filter->job.writer, &injector->record);
		err = error_first(err, push_change(&injector->env, &mmap, item));
	}
	return err;
}

must_check static struct error *on_change(struct injector *injector, const struct record *rec)
{
	struct writer *writer = &injector->filter->job.writer;
	struct jit_env *env = &injector->env;
	struct replay_item item = { REPLAY_CHANGE };
	on_scope_exit(maps_release) struct maps *parts = NULL;
	struct mmap mmap = { 0 };
	struct error *err;

	if ((err = change_decode(rec, &item.change, &mmap)))
		return err;
	if (record_is_mmap(rec))
		host_observe(&env->host, rec, &mmap);
	if (item.change.kind == CHANGE_NONE) {
		writer_pass(writer, rec);
		return NULL;
	}
	if (item.change.kind == CHANGE_MAP)
		classify_mapping(injector, &mmap, &item.change);
	largest_mappings_note(&injector->largest, &item.change,
			      item.change.mapping.kind == MAPPING_FILE &&
				      !item.change.mapping.object);
	err = push_area(env, &mmap, item);

	parts = runtimes_note(&injector->runtimes, env, rec, &mmap, &item);
	if (parts)
		return error_first(err, put_parts(injector, rec, mmap, item, parts));
	writer_pass(writer, rec);
	return err ? err : push_change(env, &mmap, item);
}

static void on_sample(struct injector *injector, const struct record *rec)
{
	struct runtime_table *runtimes = &injector->runtimes;
	struct sample_id id;

	writer_pass(&injector->filter->job.writer, rec);
	/*
	 * A sample before its attr (--overwrite) cannot be decoded, so inject all live functions.
	 */
	if (unlikely(!rec->event)) {
		jit_machine_choose(&injector->replay.jit, LIVE_FUNCTIONS);
		return;
	}
	id = sample_id_decode(rec);
	if (unlikely(runtimes->nr_unsampled) && id.pid != runtimes->last_sampled)
		runtimes_note_sampled(runtimes, id.pid);
	counter_note(&injector->replay.counter, rec, id.pid, id.ip);
}

must_check static struct error *on_record(void *state, const struct record *rec)
{
	struct injector *injector = state;
	struct jit_machine *jit = &injector->replay.jit;
	struct jit_env *env = &injector->env;

	rounds_note(&injector->in, rec->time);
	if (unlikely(rec->time < jit->recording_start) && rec->time)
		jit->recording_start = rec->time;
	if (unlikely(rec->type == RECORD_FINISHED_ROUND))
		return withholding_take_round(injector, rec);
	injector->pacer.bytes += rec->size;
	if (likely(rec->type == RECORD_SAMPLE || rec->type == RECORD_CALLCHAIN_DEFERRED)) {
		pacer_note_sample(&injector->pacer, rec->time);
		on_sample(injector, rec);
		return NULL;
	}

	note_events(injector);
	if (rec->type == RECORD_AUXTRACE_INFO) {
		env->has_traces = true;
		jit_machine_choose(jit, LIVE_FUNCTIONS);
	}
	if (rec->type == RECORD_NAMESPACES)
		pid_namespaces_note(&env->pid_namespaces, rec);
	if (rec->type == RECORD_TIME_CONV && !env->cycles.mult)
		env->cycles = cycle_clock_decode(rec);
	return on_change(injector, rec);
}

must_check static struct error *on_samples(void *state, const struct sample_run *run)
{
	struct injector *injector = state;
	struct jit_replay *replay = &injector->replay;
	const struct largest_range *binary =
		largest_mappings_find(&injector->largest, run->pid, run->first_time);

	writer_pass_run(&injector->filter->job.writer, run);
	rounds_note(&injector->in, run->last_time);
	replay->jit.recording_start = MIN(replay->jit.recording_start, run->first_time);
	injector->pacer.bytes += run->end - run->start;
	pacer_note_sample(&injector->pacer, run->first_time);
	/*
	 * Without a binary, the process's first mappings have probably yet to arrive. Only the
	 * replay knows of inherited code, if the fork arrived before the parent's mapping of that
	 * code.
	 */
	if (binary && !runtimes_may_have(&injector->runtimes, run->pid) &&
	    jit_machine_is_native(&replay->jit, run->pid)) {
		counter_note_ips_outside(&replay->counter, run, *binary);
		return unlisted_note(&replay->unlisted, &injector->env.queue, run);
	}
	if (injector->runtimes.nr_unsampled)
		runtimes_note_sampled(&injector->runtimes, run->pid);
	counter_note_run(&replay->counter, run);
	return NULL;
}

must_check static struct error *end(void *state)
{
	struct injector *injector = state;
	struct jit_env *env = &injector->env;
	struct report *report = &injector->filter->job.report;
	u64 known_until = injector->in.newest;
	struct error *err;

	env->poll = injector->filter->batch + 1;
	err = runtimes_advance(&injector->runtimes, env, LAST_CHANCE, &known_until);
	err = error_first(err, withholding_replay(injector, injector->in.newest));
	mmap_writer_flush(&injector->replay.jit.injection.mmaps);
	summary_finish(&injector->summary, &injector->runtimes, &injector->replay,
		       injector->max_unnamed);
	report_count(report, "mappings_trimmed", injector->nr_trimmed);
	report_count(report, "rounds_merged", injector->nr_rounds_merged);
	report_count(report, "rounds_withheld", injector->nr_rounds_withheld);
	err = error_first(err, error_take(&env->images.error));

	image_store_release(&env->images, &env->functions);
	function_store_release(&env->functions);
	runtimes_release(&injector->runtimes);
	replay_release(&injector->replay);
	buffer_release(&injector->record);
	pid_namespaces_release(&env->pid_namespaces);
	order_release(&env->queue);
	return err;
}

const struct filter_hooks injector_hooks = {
	begin, on_record, end, withholding_on_idle, withholding_after_batch, on_samples
};
