#include "unwind_filter.h"

#include "base/diag.h"
#include "session/stack.h"
#include "session/unfinished.h"
#include "session/user_stack.h"

struct unwind_filter {
	struct session_filter *sf;
	const struct unwind_options *wanted;
	struct buffer chain, record;
	u64 nr_copies_kept;
};

static void edit_attr(struct buffer *attr, bool keeps_copies)
{
	u64 sample_type = attr_get(attr, ATTR_SAMPLE_TYPE) | SAMPLE_CALLCHAIN;

	attr_set_flag(attr, ATTR_EXCLUDE_CALLCHAIN_USER, false);
	if (!keeps_copies) {
		sample_type &= ~(u64)(SAMPLE_REGS_USER | SAMPLE_STACK_USER);
		store_u64(attr->data + ATTR_REGS_USER, 0, attr->swap);
		if (attr->size >= ATTR_STACK_USER + sizeof(u32))
			store_u32(attr->data + ATTR_STACK_USER, 0, attr->swap);
	}
	store_u64(attr->data + ATTR_SAMPLE_TYPE, sample_type, attr->swap);
}

must_check static struct error *edit_header(void *state, struct header *part)
{
	const struct unwind_filter *self = state;
	/* On the first call sf->filter is not set, and `part` is all the header so far. */
	const struct header *input = self->sf->filter ? &self->sf->filter->reader.header : part;

	for (size_t i = 0; i < part->nr_events; i++) {
		struct event *event = part->events[i];

		if ((event->sample_type & SAMPLE_STACK_USER) &&
		    !event_unwinding_problem(input, event))
			edit_attr(&event->attr, self->wanted->keep_unfinished);
	}
	return NULL;
}

static bool is_to_be_unwound(struct unwind_filter *self, const struct record *rec)
{
	if (rec->type != RECORD_SAMPLE || !rec->event ||
	    !(rec->event->sample_type & SAMPLE_STACK_USER))
		return false;
	/* If the output's attr has changed, the sample must change to match it. */
	return user_stack_can_unwind(&self->sf->session, rec->event) ?
		       filter_output_event(self->sf->filter, rec)->sample_type & SAMPLE_CALLCHAIN :
		       filter_output_event(self->sf->filter, rec)->sample_type !=
			       rec->event->sample_type;
}

static void count_if_without_event(struct unwind_filter *self, const struct record *rec)
{
	if (unlikely(!rec->event) && rec->type == RECORD_SAMPLE)
		self->sf->session.nr_samples_without_event++;
}

static bool on_arrival(void *state, const struct record *rec)
{
	struct unwind_filter *self = state;

	if (is_to_be_unwound(self, rec) || rec->type == RECORD_FINISHED_ROUND)
		return true;
	count_if_without_event(self, rec);
	writer_pass(&self->sf->filter->job.writer, rec);
	return rec->type != RECORD_SAMPLE;
}

/*
 * Writes a FINISHED_ROUND only after the samples that it released, or they would be out of order.
 */
static void on_round(void *state, const struct record *rec)
{
	writer_pass(&((struct unwind_filter *)state)->sf->filter->job.writer, rec);
}

/* Builds a chain of the sample's kernel frames and then `count` unwound frames. */
static struct span join_chain(struct unwind_filter *self, const struct record *rec,
			      struct span recorded, const struct unwound_frame *frames,
			      size_t count)
{
	struct buffer *chain = &self->chain;
	u8 *next;

	chain->size = 0;
	if (unlikely(sample_has_only_kernel_ip(rec))) {
		buffer_put_u64(chain, CONTEXT_KERNEL);
		buffer_put_u64(chain, sample_id_decode(rec).ip);
	}
	buffer_put(chain, recorded.data, callchain_kernel_size(rec, recorded));
	next = buffer_extend(chain, (1 + count) * sizeof(u64));
	store_u64(next, CONTEXT_USER, rec->swap);
	for (size_t i = 0; i < count; i++)
		store_u64(next += sizeof(u64), frames[i].ip, rec->swap);
	return buffer_span(chain);
}

static void drop_copy(struct sample *sample)
{
	sample->user_regs = (struct sample_regs){ 0 };
	sample->fields[FIELD_REGS_USER] = sample->fields[FIELD_STACK_USER] = sample->stack_unused =
		(struct span){ 0 };
}

/* Writes the sample with `frames` in place of its stack copy. Returns false if it is too large. */
static bool put_unwound(struct unwind_filter *self, const struct record *rec, struct sample sample,
			const struct user_stack *stack)
{
	const struct event *event = filter_output_event(self->sf->filter, rec);
	const struct span recorded = sample.fields[FIELD_CALLCHAIN];
	size_t count = stack->nr_frames;

	drop_copy(&sample);
	/*
	 * i386's addresses take more room in a chain than on the stack, so the chain may not
	 * fit.
	 */
	for (;; count = count * 7 / 8) {
		sample.fields[FIELD_CALLCHAIN] =
			count ? join_chain(self, rec, recorded, stack->frames, count) : recorded;
		if (likely(sample_put(&sample, event, &self->record)))
			break;
		if (!count)
			return false;
	}
	if (unlikely(count < stack->nr_frames) && stack->end == UNWIND_WHOLE) {
		self->sf->session.unwind_counts.nr_by_end[UNWIND_WHOLE]--;
		self->sf->session.unwind_counts.nr_by_end[UNWIND_TOO_DEEP]++;
	}
	return true;
}

/* An unfinished sample gets no user frames, which perf would show before its own unwinding. */
static bool put_with_copy(struct unwind_filter *self, const struct record *rec,
			  const struct sample *sample)
{
	if (!sample_put(sample, filter_output_event(self->sf->filter, rec), &self->record))
		return false;
	self->nr_copies_kept++;
	return true;
}

must_check static struct error *unwind_sample(void *state, const struct record *rec)
{
	struct unwind_filter *self = state;
	struct session *session = &self->sf->session;
	struct resolved_sample thread;
	struct user_stack stack;
	struct sample sample;
	struct error *err;

	if (rec->type != RECORD_SAMPLE)
		return NULL;
	/* An attr that came while the sample waited may have changed its event, or left it none. */
	if (unlikely(!is_to_be_unwound(self, rec))) {
		count_if_without_event(self, rec);
		buffer_put(&self->record, rec->data, rec->size);
		writer_put(&self->sf->filter->job.writer, &self->record);
		return NULL;
	}
	/* A malformed sample cannot take the new layout, so it is left out and ends in an error. */
	if (unlikely(err = sample_parse(rec, &sample))) {
		session_note_malformed(session, err);
		return NULL;
	}
	stack_find_thread(session, rec, &sample.id, &thread);
	stack = user_stack_unwind(session, &thread, &sample);
	if ((stack.end != UNWIND_WHOLE && self->wanted->keep_unfinished &&
	     put_with_copy(self, rec, &sample)) ||
	    put_unwound(self, rec, sample, &stack))
		writer_put(&self->sf->filter->job.writer, &self->record);
	else
		session_note_malformed(
			session,
			record_error(rec,
				     "it is too large to take a call chain, so it is left out"));
	return NULL;
}

must_check static struct error *begin(void *state)
{
	struct unwind_filter *self = state;

	self->chain.swap = self->record.swap = self->sf->filter->reader.header.swap;
	return NULL;
}

static bool has_stack_copies(const struct header *header)
{
	for (size_t i = 0; i < header->nr_events; i++)
		if (header->events[i]->sample_type & SAMPLE_STACK_USER)
			return true;
	return false;
}

must_check static struct error *end(void *state)
{
	const struct unwind_filter *self = state;
	const struct unwind_counts *counts = &self->sf->session.unwind_counts;
	const double nr_unfinished = (double)(counts->nr_stacks - counts->nr_by_end[UNWIND_WHOLE]);
	const struct reader *reader = &self->sf->filter->reader;
	struct report *report = &self->sf->filter->job.report;

	report_count(report, "stacks", counts->nr_stacks);
	for (enum unwind_end cause = UNWIND_WHOLE; cause < NR_UNWIND_ENDS; cause++)
		report_count(report, unwind_end_name(cause), counts->nr_by_end[cause]);
	report_count(report, "by_frame_pointer", counts->nr_by_frame_pointer);
	report_count(report, "copies_kept", self->nr_copies_kept);
	/* Nothing is lost, so this is no warning, and --strict lets it pass. */
	if (reader->nr_samples && !has_stack_copies(&reader->header))
		diag_notice(
			"the capture has no stack copies, so its call chains stay as they are; if "
			"callers are missing, record with --call-graph dwarf");
	diag_verbose("%" PRIu64 " of %" PRIu64 " user stacks are whole",
		     counts->nr_by_end[UNWIND_WHOLE], counts->nr_stacks);
	if (100 * nr_unfinished > self->wanted->max_unfinished * (double)counts->nr_stacks) {
		diag_error("%.2f%% of the user stacks are unfinished; --max-unfinished allows %g%%",
			   100 * nr_unfinished / (double)counts->nr_stacks,
			   self->wanted->max_unfinished);
		diag_fail_check();
	}
	return NULL;
}

struct error *unwind_filter_run(struct session_filter *sf, const struct options *options,
				const struct unwind_options *wanted)
{
	static const struct session_filter_hooks hooks = {
		.ordered.record = unwind_sample,
		.header = edit_header,
		.begin = begin,
		.arrival = on_arrival,
		.round = on_round,
		.end = end,
	};
	struct unwind_filter self = { sf, wanted };
	struct error *err = session_filter_run(sf, options, &hooks, &self);

	buffer_release(&self.chain);
	buffer_release(&self.record);
	return err;
}
