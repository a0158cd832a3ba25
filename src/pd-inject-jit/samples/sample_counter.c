#include "sample_counter.h"

#include "base/diag.h"
#include "format/callchain.h"

#define QUEUE_MEMORY (2 * MIB)

/* A sorted run of addresses ends after this many records, so that `repeats` cannot overflow. */
#define MAX_RECORDS 65536

/* This bit tells the key of a branch or a register from a caller's. */
#define OTHER_KEY BIT(63)

/* perf's rounds are often a little off. Only a longer delay counts as late. */
#define HARMLESS_LATENESS_NS (10 * NSEC_PER_MSEC)

void counter_init(struct sample_counter *counter, struct jit_machine *jit)
{
	counter->jit = jit;
	order_init(&counter->queue, QUEUE_MEMORY);
	counter->queue.may_grow = true;
}

void counter_release(struct sample_counter *counter)
{
	for (size_t i = 0; i < counter->nr_open_runs; i++)
		free(counter->open_runs[i]);
	free(counter->open_runs);
	order_release(&counter->queue);
	HASH_RELEASE(counter->by_pid, free);
}

/*
 * Stops counting after the queue has failed. All live functions are injected, so no name is lost.
 */
static void give_up(struct sample_counter *counter, struct error *err)
{
	diag_unresolved("samples",
			"%s; from there on, all live functions were injected, and unnamed samples "
			"were not counted",
			err->cause);
	error_clear(&err);
	order_release(&counter->queue);
	order_init(&counter->queue, QUEUE_MEMORY);
	counter->has_failed = true;
	jit_machine_choose(counter->jit, LIVE_FUNCTIONS);
}

static u64 key_of(u64 address, enum address_use use)
{
	return address | (use == USE_OTHER ? OTHER_KEY : 0);
}

static struct listed_address *slot_for(struct sample_counter *counter, u64 key)
{
	return &counter->listed[hash_slot(key, LISTED_BITS)];
}

static void empty_slot(struct sample_counter *counter, struct listed_address *slot)
{
	counter->filling.addresses[slot->index].repeats = slot->repeats;
	slot->key = 0;
}

static void empty_slots(struct sample_counter *counter)
{
	for (size_t i = 0; i < counter->nr_used_slots; i++)
		empty_slot(counter, counter->used_slots[i]);
	counter->nr_used_slots = 0;
}

void counter_flush(struct sample_counter *counter)
{
	struct address_run *run = &counter->filling;
	struct error *err;

	empty_slots(counter);
	if (run->count && !counter->has_failed &&
	    (err = order_push(&counter->queue, run->addresses[0].time, run,
			      offsetof(struct address_run, addresses[run->count]))))
		give_up(counter, err);
	run->count = counter->nr_records = 0;
}

static inline void add_address(struct sample_counter *counter, pid_t pid, u64 address,
			       enum address_use use)
{
	struct address_run *run = &counter->filling;

	if (unlikely(run->count == RUN_LENGTH))
		counter_flush(counter);
	run->addresses[run->count++] = (struct used_address){ run->end_time, address, pid, use, 1 };
}

static void note_once(struct sample_counter *counter, pid_t pid, u64 address, enum address_use use)
{
	const u64 key = key_of(address, use);
	struct listed_address *slot = slot_for(counter, key);

	/* Skip 0 and kernel addresses, which a branch or a register can hold. */
	if (!address || (use == USE_OTHER && address >= OTHER_KEY / 2))
		return;
	if (slot->key == key) {
		slot->repeats++;
		return;
	}
	add_address(counter, pid, address, use);
	if (slot->key)
		empty_slot(counter, slot);
	else
		counter->used_slots[counter->nr_used_slots++] = slot;
	*slot = (struct listed_address){ key, 1, counter->filling.count - 1 };
}

/*
 * Counts the frames that are listed already. A PERF_CONTEXT_* entry never is, so it ends the loop.
 */
static inline const u8 *skip_listed(struct sample_counter *counter, const u8 *frame, const u8 *end)
{
	for (; frame < end; frame += sizeof(u64)) {
		const u64 address = load_u64(frame, false);
		struct listed_address *slot = slot_for(counter, address);

		if (slot->key != address)
			break;
		slot->repeats++;
	}
	return frame;
}

/* A chain starts with the sample's own address, which is not a caller. */
static force_inline void note_callers(struct sample_counter *counter, pid_t pid,
				      const struct sample_frames *frames, bool swap)
{
	struct callchain_cursor c;

	for (callchain_begin(&c, frames->chain, swap, frames->in_kernel); callchain_next(&c);) {
		if (c.in_kernel)
			continue;
		if (c.is_caller || frames->start_is_cut || c.ip != frames->ip)
			note_once(counter, pid, c.ip, USE_CALLER);
		if (likely(!c.swap))
			c.next = skip_listed(counter, c.next, c.end);
	}
}

must_check static struct error *note_branches_and_registers(struct sample_counter *counter,
							    const struct record *rec, pid_t pid)
{
	struct span fields[NR_SAMPLE_FIELDS], branches, regs;
	struct error *err = sample_fields(rec, FIELD_REGS_USER, fields);

	if (err)
		return err;
	branches = fields[FIELD_BRANCH_STACK];
	for (size_t i = 0; i < branches.size / BRANCH_ENTRY_SIZE; i++) {
		note_once(counter, pid, branch_at(branches, i, rec->swap).from, USE_OTHER);
		note_once(counter, pid, branch_at(branches, i, rec->swap).to, USE_OTHER);
	}
	/* On arm64, perf takes a leaf's caller from the link register. */
	regs = fields[FIELD_REGS_USER];
	for (size_t at = 0; at < regs.size; at += sizeof(u64))
		note_once(counter, pid, load_u64(regs.data + at, rec->swap), USE_OTHER);
	return NULL;
}

static void begin_records(struct sample_counter *counter, pid_t pid, u64 time, size_t count)
{
	counter->nr_records += count;
	if (unlikely(time < counter->filling.end_time || counter->nr_records >= MAX_RECORDS))
		counter_flush(counter);
	if (pid != counter->listed_pid) {
		empty_slots(counter);
		counter->listed_pid = pid;
	}
	counter->filling.end_time = time;
}

void counter_note_run(struct sample_counter *counter, const struct sample_run *samples)
{
	const struct sample_run run = *samples;

	begin_records(counter, run.pid, run.first_time, run.count);
	for (const u8 *at = run.start; at < run.end;) {
		const struct sample_frames frames = sample_run_next(&run, &at);

		counter->filling.end_time = frames.time;
		if (!frames.in_kernel)
			add_address(counter, run.pid, frames.ip, USE_SAMPLE);
		note_callers(counter, run.pid, &frames, false);
	}
}

void counter_note_ips_outside(struct sample_counter *counter, const struct sample_run *samples,
			      struct largest_range binary)
{
	const struct sample_run run = *samples;

	begin_records(counter, run.pid, run.first_time, run.count);
	for (const u8 *at = run.start; at < run.end;) {
		const struct sample_frames frames = sample_run_next(&run, &at);

		counter->filling.end_time = frames.time;
		add_address(counter, run.pid, frames.ip, USE_SAMPLE);
		/* Taking the address back is faster than a branch, which the CPU could not predict.
		 */
		counter->filling.count -= frames.in_kernel | range_holds(&binary, frames.ip);
	}
}

/* A malformed record passes unchanged. Its reader will report it, so the errors are dropped. */
void counter_note(struct sample_counter *counter, const struct record *rec, pid_t pid, u64 ip)
{
	const bool is_sample = rec->type == RECORD_SAMPLE;
	struct sample_frames frames = { rec->time, ip,
					is_sample && record_cpumode(rec) != CPUMODE_USER };
	auto_error struct error *err = NULL;
	u64 cookie;

	if (record_is_from_guest(rec))
		return;
	begin_records(counter, pid, rec->time, 1);
	if (is_sample && !frames.in_kernel)
		add_address(counter, pid, ip, USE_SAMPLE);
	if ((err = is_sample ? sample_callchain(rec, &frames.chain) :
			       deferred_callchain(rec, &cookie, &frames.chain)))
		return;
	note_callers(counter, pid, &frames, rec->swap);
	if (is_sample && (rec->event->sample_type & (SAMPLE_BRANCH_STACK | SAMPLE_REGS_USER)) &&
	    counter->jit->choice == SAMPLED_FUNCTIONS)
		err = note_branches_and_registers(counter, rec, pid);
}

static struct jit_samples *counts_of(struct sample_counter *counter, pid_t pid)
{
	struct jit_samples *counts;

	HASH_FIND_INT(counter->by_pid, &pid, counts);
	if (!counts) {
		counts = xzalloc(sizeof(*counts));
		counts->pid = pid;
		counts->parent_pid = jit_machine_parent(counter->jit, pid);
		HASH_ADD_INT(counter->by_pid, pid, counts);
	}
	return counts;
}

static struct cached_range look_up(struct sample_counter *counter, pid_t pid, u64 address)
{
	const struct mapping found = jit_machine_use(counter->jit, pid, address);
	const struct jit_function *function = found.object;
	struct cached_range range = { found.start, found.end, counter->generation, pid };
	struct jit_samples *counts;

	if (!function && found.kind != MAPPING_ANONYMOUS)
		return range;
	counts = counts_of(counter, pid);
	if (!function) {
		range.counts[USE_SAMPLE] = &counts->unnamed;
		/* A broken chain of frame pointers may lead into data, which is not JIT code. */
		if (jit_machine_has_code(counter->jit, pid, address))
			range.counts[USE_CALLER] = &counts->unnamed_callers;
		return range;
	}
	if (function->source)
		function->source->was_sampled = true;
	range.counts[USE_SAMPLE] = &counts->named;
	range.counts[USE_CALLER] = &counts->named_callers;
	if (address >= function->ambiguous_end) {
		range.start = MAX(range.start, function->ambiguous_end);
	} else if (address < function->ambiguous_start) {
		range.end = MIN(range.end, function->ambiguous_start);
	} else {
		range.start = MAX(range.start, function->ambiguous_start);
		range.end = MIN(range.end, function->ambiguous_end);
		range.counts[USE_SAMPLE] = &counts->ambiguous;
	}
	return range;
}

/* Tells whether a process is known to have no JIT code. Most have none, and need no lookups. */
static inline bool is_native(struct sample_counter *counter, pid_t pid)
{
	struct checked_pid *checked = &counter->checked;

	if (unlikely(checked->pid != pid || checked->generation != counter->generation))
		*checked = (struct checked_pid){ counter->generation, pid,
						 jit_machine_is_native(counter->jit, pid) };
	return checked->is_native;
}

/* Looks up and counts a run's addresses up to `time`. Returns the index of the first one left. */
static u32 take_addresses(struct sample_counter *counter, const struct address_run *run, u64 time)
{
	u32 next = run->next;

	if (run->end_time <= time && jit_machine_is_all_native(counter->jit))
		return run->count;
	for (; next < run->count && run->addresses[next].time <= time; next++) {
		const struct used_address *used = &run->addresses[next];
		struct cached_range *range =
			&counter->cache[hash_slot(used->address >> 8, RANGE_CACHE_BITS)];

		if (unlikely(range->generation != counter->generation || range->pid != used->pid ||
			     used->address < range->start || used->address >= range->end)) {
			if (is_native(counter, used->pid))
				continue;
			*range = look_up(counter, used->pid, used->address);
		}
		if (range->counts[used->use])
			*range->counts[used->use] += used->repeats;
		/* The function that a late sample hit may be gone, and the sample get an older
		 * name. */
		if (unlikely(used->time + HARMLESS_LATENESS_NS < counter->reached) && used->time &&
		    range->counts[USE_SAMPLE] && counter->jit->choice == SAMPLED_FUNCTIONS)
			counter->nr_late += used->use == USE_SAMPLE;
		if (used->use == USE_SAMPLE)
			continue;
		/*
		 * Some readers subtract 1 from a return address, so inject the function there too.
		 */
		if (used->use == USE_CALLER && used->address == range->start)
			jit_machine_use(counter->jit, used->pid, used->address - 1);
		if (run->end_time > time)
			jit_machine_keep_using(counter->jit, used->pid, used->address,
					       run->end_time);
	}
	return next;
}

/*
 * A run does not list a pid's callers again when the pid gets its first JIT code or a new process.
 * So this tells such a process of the callers that were taken before it began.
 */
static void retake_callers(struct sample_counter *counter, const struct address_run *run)
{
	const pid_t pid = run->addresses[run->next - 1].pid;

	if (!jit_machine_has_begun_since(counter->jit, pid, counter->nr_begun))
		return;
	for (u32 i = run->next; i-- && run->addresses[i].pid == pid;) {
		const struct used_address *used = &run->addresses[i];

		if (used->use == USE_SAMPLE)
			continue;
		jit_machine_use(counter->jit, pid, used->address);
		if (used->use == USE_CALLER)
			jit_machine_use(counter->jit, pid, used->address - 1);
		jit_machine_keep_using(counter->jit, pid, used->address, run->end_time);
	}
}

void counter_advance(struct sample_counter *counter, u64 time)
{
	struct order_item popped;
	size_t unfinished = 0;
	struct error *err;

	counter->generation++;
	for (size_t i = 0; i < counter->nr_open_runs; i++) {
		struct address_run *run = counter->open_runs[i];

		retake_callers(counter, run);
		run->next = take_addresses(counter, run, time);
		if (run->end_time > time)
			counter->open_runs[unfinished++] = run;
		else
			free(run);
	}
	counter->nr_open_runs = unfinished;
	counter->nr_begun = counter->jit->nr_begun;

	while (!(err = order_pop(&counter->queue, time, &popped)) && popped.bytes.data) {
		const struct address_run *run = (const void *)popped.bytes.data;
		const u32 next = take_addresses(counter, run, time);

		if (run->end_time > time) {
			struct address_run *copy = xmemdup(run, popped.bytes.size);

			copy->next = next;
			ARRAY_APPEND(counter->open_runs, counter->nr_open_runs, copy);
		}
	}
	counter->reached = MAX(counter->reached, time);
	if (err)
		give_up(counter, err);
}

void counter_note_exit(struct sample_counter *counter, pid_t pid)
{
	struct jit_samples *counts;

	HASH_FIND_INT(counter->by_pid, &pid, counts);
	if (!counts || counts->unnamed || counts->ambiguous || counts->unnamed_callers)
		return;
	counter->ended.named += counts->named;
	counter->ended.named_callers += counts->named_callers;
	HASH_DEL(counter->by_pid, counts);
	free(counts);
}
