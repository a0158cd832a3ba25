#include "sample_counter.h"

void tally_release(struct tally *tally)
{
	for (size_t i = 0; i < tally->nr_begun; i++)
		free(tally->begun[i]);
	free(tally->begun);
	HASH_RELEASE(tally->by_pid, free);
}

struct error *tally_flush(struct tally *tally, struct order *steps)
{
	struct sample_run *run = &tally->filling;
	struct error *err = NULL;

	run->kind = STEP_SAMPLES;
	if (run->count)
		err = order_push(steps, run->samples[0].time, run,
				 offsetof(struct sample_run, samples[run->count]));
	run->count = 0;
	return err;
}

void tally_begin(struct tally *tally, struct span run)
{
	ARRAY_APPEND(tally->begun, tally->nr_begun, xmemdup(run.data, run.size));
}

static u64 *counter_for(struct tally *tally, pid_t pid, const struct mapping *mapping)
{
	struct jit_samples *counts;

	if (!mapping->object && mapping->kind != MAPPING_ANONYMOUS)
		return NULL;
	HASH_FIND_INT(tally->by_pid, &pid, counts);
	if (!counts) {
		counts = xzalloc(sizeof(*counts));
		counts->pid = pid;
		HASH_ADD_INT(tally->by_pid, pid, counts);
	}
	if (!mapping->object)
		return &counts->unnamed;
	return mapping->is_doubtful ? &counts->doubtful : &counts->named;
}

static void judge(struct tally *tally, const struct machine *machine,
		  const struct run_sample *sample)
{
	struct judged_range *range = &tally->cache[hash_slot(sample->ip >> 8, TALLY_CACHE_BITS)];

	if (unlikely(range->generation != tally->generation || range->pid != sample->pid ||
		     sample->ip < range->start || sample->ip >= range->end)) {
		const struct process *process = machine_find(machine, sample->pid);
		const struct mapping *mapping =
			process ? maps_find(process->maps, sample->ip) : NULL;

		if (!mapping)
			return;
		*range = (struct judged_range){ mapping->start, mapping->end, tally->generation,
						sample->pid,
						counter_for(tally, sample->pid, mapping) };
	}
	if (range->counter)
		++*range->counter;
}

void tally_until(struct tally *tally, const struct machine *machine, u64 time)
{
	size_t unfinished = 0;

	tally->generation++;
	for (size_t i = 0; i < tally->nr_begun; i++) {
		struct sample_run *run = tally->begun[i];

		for (; run->next < run->count && run->samples[run->next].time <= time; run->next++)
			judge(tally, machine, &run->samples[run->next]);
		if (run->next < run->count)
			tally->begun[unfinished++] = run;
		else
			free(run);
	}
	tally->nr_begun = unfinished;
}
