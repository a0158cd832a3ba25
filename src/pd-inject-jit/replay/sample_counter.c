#include "sample_counter.h"

void counter_release(struct sample_counter *counter)
{
	for (size_t i = 0; i < counter->nr_open_runs; i++)
		free(counter->open_runs[i]);
	free(counter->open_runs);
	HASH_RELEASE(counter->by_pid, free);
}

struct error *counter_flush(struct sample_counter *counter, struct order *queue)
{
	struct sample_run *run = &counter->filling;
	struct error *err = NULL;

	run->kind = REPLAY_SAMPLES;
	if (run->count)
		err = order_push(queue, run->samples[0].time, run,
				 offsetof(struct sample_run, samples[run->count]));
	run->count = 0;
	return err;
}

void counter_add_run(struct sample_counter *counter, struct span run)
{
	ARRAY_APPEND(counter->open_runs, counter->nr_open_runs, xmemdup(run.data, run.size));
}

static u64 *count_for(struct sample_counter *counter, pid_t pid, const struct mapping *mapping)
{
	struct jit_samples *counts;

	if (!mapping_image(mapping) && mapping->kind != MAPPING_ANONYMOUS)
		return NULL;
	HASH_FIND_INT(counter->by_pid, &pid, counts);
	if (!counts) {
		counts = xzalloc(sizeof(*counts));
		counts->pid = pid;
		HASH_ADD_INT(counter->by_pid, pid, counts);
	}
	if (!mapping_image(mapping))
		return &counts->unnamed;
	return mapping_has_tag(mapping, OBJECT_AMBIGUOUS) ? &counts->ambiguous : &counts->named;
}

static void count_sample(struct sample_counter *counter, const struct machine *machine,
			 const struct run_sample *sample)
{
	struct cached_range *range = &counter->cache[hash_slot(sample->ip >> 8, RANGE_CACHE_BITS)];

	if (unlikely(range->generation != counter->generation || range->pid != sample->pid ||
		     sample->ip < range->start || sample->ip >= range->end)) {
		const struct process *process = machine_find(machine, sample->pid);
		const struct mapping *mapping =
			process ? maps_find(process->maps, sample->ip) : NULL;

		if (!mapping)
			return;
		*range = (struct cached_range){ mapping->start, mapping->end, counter->generation,
						sample->pid,
						count_for(counter, sample->pid, mapping) };
	}
	if (range->count)
		++*range->count;
}

void counter_advance(struct sample_counter *counter, const struct machine *machine, u64 time)
{
	size_t unfinished = 0;

	counter->generation++;
	for (size_t i = 0; i < counter->nr_open_runs; i++) {
		struct sample_run *run = counter->open_runs[i];

		for (; run->next < run->count && run->samples[run->next].time <= time; run->next++)
			count_sample(counter, machine, &run->samples[run->next]);
		if (run->next < run->count)
			counter->open_runs[unfinished++] = run;
		else
			free(run);
	}
	counter->nr_open_runs = unfinished;
}
