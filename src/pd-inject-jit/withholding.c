#include "withholding.h"

#include "base/os/clock.h"
#include "forget.h"

/*
 * Each FINISHED_ROUND that is passed on forces the unfinished ELF images to be written. To keep the
 * files few, it is withheld for a time that grows with each write, or for this much input.
 */
#define FIRST_IMAGE_WAIT_NS (100 * NSEC_PER_MSEC)
#define MAX_IMAGE_WAIT_NS (30 * NSEC_PER_SEC)
#define MAX_WAITING_BYTES (32 * MIB)
#define MAX_WAITING_BYTES_WITH_STACKS (256 * MIB)

/* A running process's perf map reaches the output this often, whether or not a round does. */
#define MAP_FLUSH_NS NSEC_PER_SEC

static bool is_overdue(const struct injector *injector)
{
	if (injector->max_delay == NO_LIMIT)
		return false;
	return injector->max_delay == 0 ||
	       (injector->withheld_since &&
		(double)(clock_now(CLOCK_MONOTONIC) - injector->withheld_since) >=
			injector->max_delay * NSEC_PER_SEC);
}

static bool images_are_due(const struct injector *injector)
{
	const struct round_pacer *pacer = &injector->pacer;
	const u64 waiting_bytes = pacer->bytes - pacer->passed_bytes;
	const u64 since = MAX(injector->images_written_at, injector->replay.jit.recording_start);

	/*
	 * Unwinders cope badly with interleaved images, so with stack copies write images rarely.
	 */
	if (injector->env.has_user_stacks)
		return waiting_bytes >= MAX_WAITING_BYTES_WITH_STACKS ||
		       injector->in.newest - since >= MAX_IMAGE_WAIT_NS;
	return waiting_bytes >= MAX_WAITING_BYTES || pacer->settled_bytes == pacer->bytes ||
	       injector->in.newest - since >= injector->image_wait;
}

/* Tells whether a mapping might still be injected for samples that are already written. */
static bool may_inject(const struct injector *injector)
{
	const struct runtime_table *runtimes = &injector->runtimes;

	if (injector->env.functions.nr_open_sources || runtimes->nr_open_dumps)
		return true;
	for (size_t i = 0; i < runtimes->nr_active; i++)
		if (!runtimes->active[i]->is_done)
			return true;
	return false;
}

/* Tells whether to withhold a FINISHED_ROUND although all of its functions are known. */
static bool should_wait(const struct injector *injector, bool suits_hotspot)
{
	if (injector->env.images.nr_open && !images_are_due(injector))
		return true;
	/*
	 * If the input maps JIT images, an earlier run has already spaced its rounds for hotspot.
	 */
	return !suits_hotspot && may_inject(injector) && !injector->replay.jit.skipped;
}

struct error *withholding_replay(struct injector *injector, u64 until)
{
	const struct round_pacer *pacer = &injector->pacer;
	struct injection *injection = &injector->replay.jit.injection;

	/*
	 * hotspot may have named a sample of the time passed_until. Once no other sample of that
	 * time can come, new mappings need not be dated before it.
	 */
	if (until > pacer->passed_until && !pacer->has_old_sample)
		injection->now = MAX(injection->now, pacer->passed_until);
	return replay_until(&injector->replay, until);
}

/*
 * Applies the queue as far as all functions are known. If the FINISHED_ROUND can be passed on,
 * writes the images and MMAP2 records that must precede it.
 */
must_check static struct error *catch_up(struct injector *injector, bool *may_pass)
{
	const bool is_late = is_overdue(injector);
	struct jit_machine *jit = &injector->replay.jit;
	struct jit_env *env = &injector->env;
	u64 known_until = injector->in.horizon;
	bool suits_hotspot;
	struct error *err;

	env->poll = injector->filter->batch;
	if ((err = runtimes_advance(&injector->runtimes, env, is_late ? OVERDUE : CAN_WAIT,
				    &known_until)) ||
	    (err = withholding_replay(injector, known_until)))
		return err;
	forget_ended(&injector->runtimes, &injector->replay, &injector->summary, known_until,
		     &injector->nr_kept);

	suits_hotspot = pacer_allows_round(&injector->pacer, known_until, injector->in.newest);
	*may_pass = known_until >= injector->out.next_horizon &&
		    (is_late || !should_wait(injector, suits_hotspot));
	if (!*may_pass)
		return NULL;
	if (env->images.nr_open) {
		injector->images_written_at = injector->in.newest;
		injector->image_wait =
			MIN(MAX(4 * injector->image_wait, FIRST_IMAGE_WAIT_NS), MAX_IMAGE_WAIT_NS);
	}
	mmap_writer_flush(&jit->injection.mmaps);
	rounds_note(&injector->out, injector->in.newest);
	rounds_finish(&injector->out);
	jit->earliest = injector->out.horizon;
	/* hotspot rejects a mapping older than a sample it has named, so date new ones later. */
	jit->injection.now = MAX(jit->injection.now, known_until - !!known_until);
	injector->pacer.passed_bytes = injector->pacer.bytes;
	injector->pacer.passed_until = known_until;
	injector->pacer.has_old_sample = false;
	injector->withheld_since = 0;
	return NULL;
}

struct error *withholding_take_round(struct injector *injector, const struct record *rec)
{
	bool may_pass = false;
	struct error *err;

	rounds_finish(&injector->in);
	err = catch_up(injector, &may_pass);
	if (may_pass)
		writer_pass(&injector->filter->job.writer, rec);
	else if (!injector->withheld_since)
		injector->withheld_since = clock_now(CLOCK_MONOTONIC);
	if (!may_pass) {
		injector->last_round_count =
			injector->env.replayed_until < injector->out.next_horizon ?
				&injector->nr_rounds_withheld :
				&injector->nr_rounds_merged;
		++*injector->last_round_count;
	}
	return err;
}

static void flush_if_due(struct injector *injector, s64 now)
{
	/* Unwinders cope badly with many images, so with stack copies none is written early. */
	if (!injector->env.follows_map || injector->env.has_user_stacks ||
	    now - injector->flushed_at < MAP_FLUSH_NS)
		return;
	injector->flushed_at = now;
	mmap_writer_flush(&injector->replay.jit.injection.mmaps);
}

struct error *withholding_after_batch(void *state)
{
	struct injector *injector = state;

	injector->input_came_at = clock_now(CLOCK_MONOTONIC);
	if (injector->env.follows_map)
		injector->filter->idle_ms = IDLE_MS;
	flush_if_due(injector, injector->input_came_at);
	return NULL;
}

/* perf writes no round while nothing happens, so with --max-delay stop waiting for one. */
must_check static struct error *replay_if_quiet(struct injector *injector, s64 now)
{
	struct jit_env *env = &injector->env;
	u64 known_until = injector->in.newest;
	struct error *err;

	if (injector->max_delay == NO_LIMIT || env->replayed_until >= known_until ||
	    (double)(now - injector->input_came_at) < MAX(injector->max_delay, 1) * NSEC_PER_SEC)
		return NULL;
	env->poll = injector->filter->batch;
	if (!(err = runtimes_advance(&injector->runtimes, env, OVERDUE, &known_until)))
		err = withholding_replay(injector, known_until);
	mmap_writer_flush(&injector->replay.jit.injection.mmaps);
	return err;
}

struct error *withholding_on_idle(void *state)
{
	struct injector *injector = state;
	const s64 now = clock_now(CLOCK_MONOTONIC);
	bool may_pass = false;
	struct error *err = injector->withheld_since && is_overdue(injector) ?
				    catch_up(injector, &may_pass) :
				    NULL;

	if (may_pass) {
		finished_round_put(&injector->record);
		writer_put(&injector->filter->job.writer, &injector->record);
		--*injector->last_round_count;
	}
	flush_if_due(injector, now);
	return err ? err : replay_if_quiet(injector, now);
}
