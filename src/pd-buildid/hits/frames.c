#include "frames.h"

#include "format/callchain.h"

/* A branch entry has no cpumode. On most architectures, kernel addresses start here. */
#define USER_SPACE_END BIT(63)

#define MARKER_PAGE (CONTEXT_LOWEST >> PAGE_BITS)

/* Where the addresses of user space, or those of the kernel, are noted. */
struct space {
	struct process_pages *pages;
	struct range_use largest; /* Its range is empty outside a run. */
};

struct sample_context {
	struct space user, kernel;
	u64 time;
	bool swap;
};

static force_inline void note_address(struct space *space, u64 time, u64 address, bool is_own)
{
	if (range_holds(&space->largest.range, address)) {
		space->largest.last = time;
		space->largest.nr_samples += is_own;
		space->largest.last_sample = is_own ? time : space->largest.last_sample;
	} else if (address >> PAGE_BITS != MARKER_PAGE) {
		process_pages_note(space->pages, address >> PAGE_BITS, time, is_own);
	}
}

/* Skips the frames in open pages. A PERF_CONTEXT_* entry never is in one, so it ends the loop. */
static inline const u8 *skip_open(const struct process_pages *process, const u8 *frame,
				  const u8 *end)
{
	while (frame < end && process_pages_is_open(process, load_u64(frame, false) >> PAGE_BITS))
		frame += sizeof(u64);
	return frame;
}

static force_inline void note_frame(struct space *space, u64 time, struct callchain_cursor *c)
{
	note_address(space, time, c->ip, false);
	if (likely(!c->swap))
		c->next = range_holds(&space->largest.range, c->ip) ?
				  skip_range(&space->largest.range, c->next, c->end) :
				  skip_open(space->pages, c->next, c->end);
}

static force_inline void note_callchain(struct sample_context *sample, struct span chain,
					bool in_kernel)
{
	struct callchain_cursor c;

	for (callchain_begin(&c, chain, sample->swap, in_kernel); callchain_next(&c);) {
		if (c.in_kernel)
			note_frame(&sample->kernel, sample->time, &c);
		else
			note_frame(&sample->user, sample->time, &c);
	}
}

must_check static struct error *note_branches(struct sample_context *sample,
					      const struct record *rec)
{
	struct span fields[NR_SAMPLE_FIELDS];
	struct error *err = sample_fields(rec, FIELD_BRANCH_STACK, fields);
	const struct span *branches = &fields[FIELD_BRANCH_STACK];

	for (size_t entry = 0; !err && entry < branches->size; entry += BRANCH_ENTRY_SIZE) {
		for (size_t at = entry; at < entry + 2 * sizeof(u64); at += sizeof(u64)) {
			u64 address = load_u64(branches->data + at, sample->swap);

			note_address(address < USER_SPACE_END ? &sample->user : &sample->kernel,
				     sample->time, address, false);
		}
	}
	return err;
}

must_check static struct error *note_sample(struct sample_context *sample, const struct record *rec,
					    u64 ip)
{
	const bool in_kernel = cpumode_is_kernel(record_cpumode(rec));
	const u64 sample_type = rec->event->sample_type;
	struct error *err;
	struct span chain;

	/* The callers in a stack dump or a trace are unknown here, so all mappings count as hit. */
	if (unlikely(sample_type & (SAMPLE_STACK_USER | SAMPLE_AUX)))
		sample->user.pages->hits_everything = true;
	if (unlikely(sample_type & SAMPLE_AUX))
		sample->kernel.pages->hits_everything = true;

	if ((err = sample_callchain(rec, &chain)))
		return err;
	/* A sample without a pid, or in a hypervisor, can have no mapping, so it is not counted. */
	note_address(in_kernel ? &sample->kernel : &sample->user, sample->time, ip,
		     (sample_type & SAMPLE_TID) && record_cpumode(rec) != CPUMODE_HYPERVISOR);
	note_callchain(sample, chain, in_kernel);
	return unlikely(sample_type & SAMPLE_BRANCH_STACK) ? note_branches(sample, rec) : NULL;
}

struct error *frames_note_record(struct process_pages *user, struct process_pages *kernel,
				 const struct record *rec, u64 ip)
{
	struct sample_context sample = { { user }, { kernel }, rec->time, rec->swap };
	struct error *err;
	struct span chain;
	u64 cookie;

	process_pages_advance(user, rec->time);
	process_pages_advance(kernel, rec->time);
	if (likely(rec->type == RECORD_SAMPLE))
		return note_sample(&sample, rec, ip);
	if (!(err = deferred_callchain(rec, &cookie, &chain)))
		note_callchain(&sample, chain, false);
	return err;
}

static force_inline void begin_space(struct space *space, struct largest_mappings *largest,
				     struct process_pages *pages, const struct sample_run *run)
{
	const struct largest_range *range =
		largest_mappings_find(largest, pages->pid, run->first_time);

	space->pages = pages;
	space->largest = (struct range_use){ .first = run->first_time };
	if (range && process_pages_takes_range(pages, range))
		space->largest.range = *range;
	process_pages_advance(pages, run->first_time);
	process_pages_advance(pages, run->last_time);
}

void frames_note_run(struct process_pages *user, struct process_pages *kernel,
		     struct largest_mappings *largest, const struct sample_run *run)
{
	/* The compiler keeps a copy's fields in registers. */
	const struct sample_run copy = *run;
	struct sample_context sample;

	sample.swap = false;
	begin_space(&sample.user, largest, user, run);
	begin_space(&sample.kernel, largest, kernel, run);
	for (const u8 *at = copy.start; at < copy.end;) {
		const struct sample_frames frames = sample_run_next(&copy, &at);

		sample.time = frames.time;
		if (frames.in_kernel)
			note_address(&sample.kernel, frames.time, frames.ip, true);
		else
			note_address(&sample.user, frames.time, frames.ip, true);
		note_callchain(&sample, frames.chain, frames.in_kernel);
	}
	if (sample.user.largest.last)
		process_pages_note_range(user, &sample.user.largest);
	if (sample.kernel.largest.last)
		process_pages_note_range(kernel, &sample.kernel.largest);
}
