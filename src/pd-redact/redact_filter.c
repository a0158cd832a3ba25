#include "redact_filter.h"

#include "base/diag.h"
#include "base/text.h"
#include "cli/filter.h"
#include "collisions.h"
#include "redactor.h"
#include "stream/ordered_events.h"

/* This holds two rounds of perf record -m 8M, which would otherwise go through the spool. */
#define QUEUE_MEMORY (12 * MIB)

struct redact_filter {
	struct redactor redactor;
	struct filter *filter;
	struct ordered_events ordered;
	struct buffer samples; /* The writer borrows these, so that they leave in one write. */
	struct buffer record;
	struct error *malformed; /* The first malformed record, which does not end the run. */
	u64 nr_too_early;	 /* These samples precede the start of the shifted clock. */
};

/* These records are left out whole. */
static const enum removal removed_records[NR_RECORD_TYPES] = {
	[RECORD_AUXTRACE] = REMOVED_AUX_DATA,
	[RECORD_AUX] = REMOVED_AUX_SETUP,
	[RECORD_ITRACE_START] = REMOVED_AUX_SETUP,
	[RECORD_AUX_OUTPUT_HW_ID] = REMOVED_AUX_SETUP,
	[RECORD_AUXTRACE_INFO] = REMOVED_AUX_SETUP,
	[RECORD_AUXTRACE_ERROR] = REMOVED_AUX_SETUP,
	[RECORD_TEXT_POKE] = REMOVED_KERNEL_TEXT,
	[RECORD_TIME_CONV] = REMOVED_CLOCKS,
	[RECORD_BPF_METADATA] = REMOVED_BPF_DETAILS,
	[RECORD_TRACING_DATA] = REMOVED_TRACING_DATA, /* The usual kind goes to the header hook. */
};

must_check static struct error *take_sample(struct redact_filter *self, const struct record *rec)
{
	struct writer *writer = &self->filter->job.writer;
	struct buffer *samples = &self->samples;
	struct record redacted;
	struct error *err;

	if (unlikely(samples->size >= SINK_BLOCK_SIZE)) {
		writer_settle(writer);
		samples->size = 0;
	}
	redacted = (struct record){
		.data = samples->data + samples->size,
		.type = RECORD_SAMPLE,
		.misc = rec->misc,
		.swap = rec->swap,
		.event = filter_output_event(self->filter, rec),
	};
	if (unlikely(err = redact_sample(&self->redactor, rec, &redacted, samples)))
		return err;
	self->nr_too_early += redacted.time == TIME_TOO_EARLY;
	writer_pass(writer, &redacted);
	return NULL;
}

must_check static struct error *move_deferred_chain(struct redactor *r, const struct record *rec,
						    struct field_context *context)
{
	struct span chain;
	u64 cookie;
	struct error *err = deferred_callchain(rec, &cookie, &chain);

	if (err)
		return err;
	r->chain.size = 0;
	addresses_enter(&r->addresses, rec, sample_id_decode(rec).pid);
	addresses_move_chain(&r->addresses, rec, r->addresses.tag, chain,
			     buffer_extend(&r->chain, chain.size), rec->swap);
	context->chain = buffer_span(&r->chain);
	return NULL;
}

/* Applies the record to the mappings, and gives `context` its new addresses. */
must_check static struct error *apply(struct redactor *r, const struct record *rec,
				      struct field_context *context)
{
	if (record_is_mmap(rec))
		return addresses_map(&r->addresses, rec, &context->moved);
	if (record_is_task(rec))
		return addresses_apply_task(&r->addresses, rec);
	if (rec->type == RECORD_CALLCHAIN_DEFERRED)
		return move_deferred_chain(r, rec, context);
	if (rec->type == RECORD_KSYMBOL)
		context->moved.start = addresses_map_ksymbol(&r->addresses, rec);
	return NULL;
}

must_check static __attribute__((noinline)) struct error *take_other(struct redact_filter *self,
								     const struct record *rec)
{
	struct redactor *r = &self->redactor;
	struct field_context context = { r, record_type_name(rec->type) };
	struct error *err = apply(r, rec, &context);

	if (err)
		return err;
	if (record_is_mmap(rec) && !context.moved.path)
		r->removals.counts[REMOVED_DATA_MAPPINGS]++;
	else if (record_rewrite(r->input, rec, &(struct field_editor){ redact_field, &context },
				&self->record))
		writer_put(&self->filter->job.writer, &self->record);
	else
		err = record_error(rec, "it is malformed, or outgrows its record");
	buffer_release(&context.new_text);
	return err;
}

/* Counts the record and returns true if nothing of it is written. */
static bool is_left_out(struct removals *removals, const struct record *rec)
{
	/* A FEATURE comes here, and not to the header hook, only if its number is too large. */
	if (!record_layout(rec->type) || rec->type == RECORD_FEATURE)
		removals_add_unknown(removals, "records of type %" PRIu32, rec->type);
	else if (removed_records[rec->type])
		removals->counts[removed_records[rec->type]]++;
	else if (rec->type < FIRST_USER_RECORD_TYPE && !rec->event)
		removals_add_unknown(removals, "%s records that fit no event",
				     record_type_name(rec->type));
	else
		return false;
	return true;
}

must_check static struct error *take_in_order(void *state, const struct record *rec)
{
	struct redact_filter *self = state;
	struct error *err;

	/* An attr that came while the record waited may have left it without an event. */
	if (unlikely(!rec->event) && is_left_out(&self->redactor.removals, rec))
		return NULL;
	/* Times count from the first sample. If none has come yet, the newest time is used. */
	if (unlikely(!self->redactor.time_origin) && rec->time)
		self->redactor.time_origin = self->ordered.rounds.newest;
	err = likely(rec->type == RECORD_SAMPLE) ? take_sample(self, rec) : take_other(self, rec);
	if (unlikely(err))
		self->malformed = error_first(self->malformed, err);
	return NULL;
}

/*
 * Returns true if no record starts where the last one ended. Bytes may then have been lost from it
 * or added to it, so that a path or another program's text lies where its numbers should be.
 */
static inline bool damage_follows(const struct framer *framer)
{
	const struct read_window *window = framer->active;
	struct record next;

	if (window->bytes.size - window->next < RECORD_HEADER_SIZE)
		return false;
	record_view(&next, window->bytes.data + window->next, window->bytes.swap);
	return !next.type || next.type > UINT16_MAX || next.size < RECORD_HEADER_SIZE;
}

must_check static struct error *on_arrival(void *state, const struct record *rec)
{
	struct redact_filter *self = state;
	struct redactor *r = &self->redactor;

	if (unlikely(damage_follows(&self->filter->reader.framer)) &&
	    rec->size > RECORD_HEADER_SIZE) {
		diag_unresolved("damage",
				"the record at offset %#" PRIx64
				" was left out, since what follows it is no record",
				rec->offset);
		return NULL;
	}
	if (likely(rec->type == RECORD_SAMPLE && rec->event)) {
		if (unlikely(!r->time_origin))
			redact_time(r, rec->time);
	} else if (is_left_out(&r->removals, rec)) {
		ordered_events_skip(&self->ordered, rec);
		return NULL;
	}
	return ordered_events_add(&self->ordered, rec);
}

must_check static struct error *begin(void *state, struct filter *filter)
{
	struct redact_filter *self = state;
	struct redactor *r = &self->redactor;

	self->filter = filter;
	r->input = &filter->reader.header;
	self->samples.swap = self->record.swap = r->branches.swap = r->raw.swap = r->input->swap;
	/* The buffer must not move while the writer borrows from it. */
	buffer_reserve(&self->samples, SINK_BLOCK_SIZE + 3 * (size_t)MAX_RECORD_SIZE);
	ordered_events_init(&self->ordered, r->input, take_in_order, self);
	self->ordered.queue.memory = QUEUE_MEMORY;
	addresses_init(&r->addresses, &r->stand_ins, r->input);
	r->addresses.places.warns_early = !S_ISREG(filter->reader.input.identity.st_mode);
	return check_open_outputs(&r->stand_ins, &filter->job);
}

must_check static struct error *edit_header(void *state, struct header *part)
{
	return redact_header(&((struct redact_filter *)state)->redactor, part);
}

must_check static struct error *end(void *state)
{
	struct redact_filter *self = state;
	struct redactor *r = &self->redactor;
	struct job *job = &self->filter->job;
	struct error *err = ordered_events_flush(&self->ordered, END_OF_TIME);
	auto_free char *first = xasprintf("%" PRIu64, (u64)FIRST_TIME);
	auto_free char *origin = xasprintf("%" PRIu64, r->time_origin);

	removals_report(&r->removals, r->input, &job->report);
	code_places_warn(&r->addresses.places, r->input, job->writer.nr_samples);
	if (self->nr_too_early)
		diag_unresolved("times",
				"the time of %" PRIu64 " sample%s was lost, as it is over 11 days "
				"before the first; put pd-cat --sort before pd-redact",
				self->nr_too_early, plural(self->nr_too_early));
	if (r->time_origin)
		stand_ins_note(&r->stand_ins, "time", first, origin);
	err = error_first(err, stand_ins_commit_map(&r->stand_ins));
	return error_first(err, error_at(error_take(&self->malformed),
					 self->filter->reader.input.name, NO_OFFSET));
}

static void redact_filter_release(struct redact_filter *self)
{
	struct redactor *r = &self->redactor;

	if (self->filter)
		ordered_events_release(&self->ordered);
	addresses_release(&r->addresses);
	stand_ins_release(&r->stand_ins);
	removals_release(&r->removals);
	buffer_release(&r->chain);
	buffer_release(&r->branches);
	buffer_release(&r->raw);
	buffer_release(&self->samples);
	buffer_release(&self->record);
}

struct error *redact_filter_run(const struct options *options, const struct redact_options *wanted)
{
	static const struct filter_hooks hooks = {
		.begin = begin,
		.record = on_arrival,
		.end = end,
		.header = edit_header,
	};
	on_scope_exit(redact_filter_release) struct redact_filter self = { 0 };
	struct stand_ins *stand_ins = &self.redactor.stand_ins;
	struct error *err = check_file_names(options, wanted);

	stand_ins->keep = wanted->keep;
	if (!err)
		err = key_init(&stand_ins->key, wanted->key);
	if (!err && wanted->map)
		err = stand_ins_open_map(stand_ins, wanted->map);
	return err ? err : stand_ins_settle_map(stand_ins, filter_run(options, &hooks, &self));
}
