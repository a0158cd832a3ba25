#include "injector.h"

#include <fnmatch.h>
#include <sys/mman.h>

#include "base/os/clock.h"
#include "base/os/io.h"
#include "base/text.h"
#include "pd-inject-jit/runtime/code_files.h"
#include "summary.h"

#define QUEUE_MEMORY (4 * MIB)

/* --max-delay is checked this often while no input comes. */
#define IDLE_MS 50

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
	filter->idle_ms = injector->max_delay == NO_LIMIT ? 0 : IDLE_MS;
	injector->record.swap = filter->reader.header.swap;
	replay_init(&injector->replay, env, &filter->job.writer, injector->record.swap);
	host_init(&env->host, &filter->reader.header, &filter->reader.input.identity);
	order_init(&env->queue, QUEUE_MEMORY);
	env->queue.may_grow = true;
	raise_file_limit();
	return NULL;
}

/* Recognizes an image that this tool or perf inject wrote. */
static bool is_jit_image(const char *path)
{
	return !fnmatch("jitted-+([0-9])?(-+([0-9])).so", last_component(path), FNM_EXTMATCH);
}

static void classify_mapping(struct injector *injector, const struct mmap *mmap,
			     struct change *change)
{
	const struct header *header = &injector->filter->reader.header;
	struct jit_env *env = &injector->env;
	struct mapping *mapping = &change->mapping;

	if (mapping->kind == MAPPING_FILE && is_jit_image(mmap->path))
		mapping->object = mmap_writer_skip_pid(&injector->replay.mmaps, change->pid);
	else if (mapping->kind == MAPPING_FILE &&
		 is_raw_code_file(env, mmap, runtimes_find(&injector->runtimes, change->pid)))
		mapping->kind = MAPPING_ANONYMOUS;
	else if (mapping->kind == MAPPING_FILE)
		mapping->object =
			tagged_object((uintptr_t)hash_bytes(mmap->path, strlen(mmap->path)) << 2,
				      OBJECT_PATH_HASH);

	for (; injector->nr_events_seen < header->nr_events; injector->nr_events_seen++)
		env->has_user_stacks |= !!(header->events[injector->nr_events_seen]->sample_type &
					   SAMPLE_STACK_USER);
	/* Unwinding tables may be mapped over anonymous data, which nothing looks up. */
	if (env->has_user_stacks &&
	    (mapping->kind != MAPPING_ANONYMOUS || (mmap->prot & PROT_EXEC)))
		machine_apply(&env->images.used_addresses, change);
}

must_check static struct error *on_change(struct injector *injector, const struct record *rec)
{
	struct writer *writer = &injector->filter->job.writer;
	struct jit_env *env = &injector->env;
	struct replay_item item = { REPLAY_CHANGE };
	const struct mapping *mapping = &item.change.mapping;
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
	else if (item.change.kind == CHANGE_EXIT)
		machine_apply(&env->images.used_addresses, &item.change);

	if (runtimes_note(&injector->runtimes, env, rec, &mmap, &item)) {
		mmap.start = mapping->start;
		mmap.size = mapping->end - mapping->start;
		mmap.pgoff = mapping->pgoff;
		mmap_put_changed(rec, &mmap, &injector->record);
		writer_put(writer, &injector->record);
		injector->nr_trimmed++;
	} else {
		writer_pass(writer, rec);
	}
	return replay_push(&env->queue, &item);
}

must_check static struct error *on_sample(struct injector *injector, const struct record *rec)
{
	struct runtime_table *runtimes = &injector->runtimes;
	struct sample_id id;

	writer_pass(&injector->filter->job.writer, rec);
	if (unlikely(!rec->event))
		return NULL;
	id = sample_id_decode(rec);
	if (unlikely(runtimes->nr_unsampled) && id.pid != runtimes->last_sampled)
		runtimes_note_sampled(runtimes, id.pid);
	if (record_cpumode(rec) != CPUMODE_USER)
		return NULL;
	return counter_note(&injector->replay.counter, &injector->env.queue,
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

/* Injects the functions known so far, and sets `*may_pass` if the round is then complete. */
must_check static struct error *catch_up(struct injector *injector, bool *may_pass)
{
	struct jit_env *env = &injector->env;
	u64 known_until = injector->in.horizon;
	struct error *err;

	env->poll = injector->filter->batch;
	if ((err = runtimes_advance(&injector->runtimes, env,
				    is_overdue(injector) ? OVERDUE : CAN_WAIT, &known_until)) ||
	    (err = replay_until(&injector->replay, known_until)))
		return err;

	*may_pass = known_until >= injector->out.next_horizon;
	if (*may_pass) {
		rounds_note(&injector->out, injector->in.newest);
		rounds_finish(&injector->out);
		injector->replay.mmaps.earliest = injector->out.horizon;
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
	struct jit_env *env = &injector->env;

	rounds_note(&injector->in, rec->time);
	if (unlikely(rec->time < injector->replay.recording_start) && rec->time)
		injector->replay.recording_start = rec->time;
	if (likely(rec->type == RECORD_SAMPLE))
		return on_sample(injector, rec);
	if (rec->type == RECORD_FINISHED_ROUND)
		return on_round(injector, rec);

	if (rec->type == RECORD_NAMESPACES)
		pid_namespaces_note(&env->pid_namespaces, rec);
	if (rec->type == RECORD_TIME_CONV && !env->cycles.mult)
		env->cycles = cycle_clock_decode(rec);
	return on_change(injector, rec);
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
	err = error_first(err, replay_until(&injector->replay, injector->in.newest));
	summarize(report, &injector->runtimes, &injector->replay, injector->max_unnamed);
	report_count(report, "mappings_trimmed", injector->nr_trimmed);
	report_count(report, "rounds_withheld", injector->nr_rounds_withheld);
	err = error_first(err, error_take(&env->images.error));

	runtimes_release(&injector->runtimes);
	replay_release(&injector->replay);
	buffer_release(&injector->record);
	image_store_release(&env->images);
	pid_namespaces_release(&env->pid_namespaces);
	order_release(&env->queue);
	return err;
}

const struct filter_hooks injector_hooks = { begin, on_record, end, on_idle };
