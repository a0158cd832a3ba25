#include "dumper.h"

#include "format/header/event_desc.h"

#define ORDER_MEMORY (4 * MIB)

static bool lists_records(const struct dumper *dumper)
{
	return !dumper->wants_header && !dumper->wants_stats && !dumper->wants_folded;
}

static bool is_selected(struct dumper *dumper, const struct record *rec)
{
	return selection_has_type(&dumper->selection, rec->type) &&
	       (rec->type != RECORD_SAMPLE || dumper->wants_folded ||
		selection_has_event(&dumper->selection, &dumper->event_names, rec->event));
}

static void deliver(struct dumper *dumper, const struct record *rec)
{
	const bool has_addresses =
		rec->type == RECORD_SAMPLE || rec->type == RECORD_CALLCHAIN_DEFERRED;
	struct error *err = NULL;

	if (!is_selected(dumper, rec))
		;
	else if (!dumper->wants_folded)
		err = listing_print_record(&dumper->listing, rec);
	else if (has_addresses)
		err = folded_add(&dumper->folded, rec);
	printer_settle(&dumper->filter->job.printer);
	if (unlikely(!has_addresses))
		err = error_first(err, scene_apply(&dumper->scene, rec));
	if (unlikely(err))
		dumper->damage = error_first(dumper->damage, err);
}

must_check static struct error *deliver_until(struct dumper *dumper, u64 time)
{
	struct order_item item;
	struct error *err;

	while (!(err = order_pop(&dumper->order, time, &item)) && item.bytes.data) {
		struct record rec = header_view(&dumper->filter->reader.header, item.bytes);

		rec.offset = item.tag;
		deliver(dumper, &rec);
	}
	return err;
}

must_check static struct error *check_event(struct dumper *dumper)
{
	const struct header *header = &dumper->filter->reader.header;
	auto_buffer struct buffer names = { 0 };
	on_scope_exit(selection_release) struct selection trial = { 0 };

	/* A selection remembers its verdicts, and which events are guests' may not be known yet. */
	trial.event = dumper->selection.event;
	for (size_t i = 0; i < header->nr_events; i++) {
		if (selection_has_event(&trial, &dumper->event_names, header->events[i]))
			return NULL;
		buffer_printf(&names, "%s%s", i ? ", " : "",
			      event_name(&dumper->event_names, header->events[i]));
	}
	if (!names.size)
		return NULL;
	return error_new(ERROR_USAGE, "--event: there is no %s; the capture has %.*s",
			 dumper->selection.event, (int)names.size, names.data);
}

/* A stream may name events late, and one that is passed on must not be cut off. */
static bool can_check_event_early(const struct filter *filter)
{
	const struct header *header = &filter->reader.header;

	return header->mode == MODE_FILE && header->features[FEATURE_EVENT_DESC] &&
	       !filter->job.writes_capture;
}

static void release(struct dumper *dumper)
{
	order_release(&dumper->order);
	stats_release(&dumper->stats);
	event_names_release(&dumper->event_names);
	tracepoints_release(&dumper->tracepoints);
}

must_check static struct error *begin(void *state, struct filter *filter)
{
	struct dumper *dumper = state;
	const struct header *header = &filter->reader.header;
	struct error *err;

	dumper->filter = filter;
	dumper->emitter.out = &filter->job.printer.text;
	dumper->tracepoints.header = header;
	dumper->event_names.tracepoints = &dumper->tracepoints;
	folded_begin(&dumper->folded, &dumper->scene, &dumper->event_names, &dumper->selection);
	dumper->listing = (struct listing){
		{ &dumper->emitter, header, &dumper->scene, &dumper->tracepoints,
		  &dumper->event_names },
		filter->reader.input.name,
		!dumper->no_hex,
	};
	order_init(&dumper->order, ORDER_MEMORY);
	if (can_check_event_early(filter) && (err = check_event(dumper))) {
		release(dumper);
		return err;
	}
	if (lists_records(dumper) && dumper->emitter.is_json && header->mode == MODE_FILE)
		listing_print_header(&dumper->listing, &dumper->selection);
	return scene_begin(&dumper->scene, &filter->reader);
}

/* Without times on the other records, perf leaves the samples where they are too. */
static bool waits_its_turn(const struct dumper *dumper, const struct record *rec)
{
	return rec->time && !dumper->unsorted && rec->event->trailer.size;
}

must_check static struct error *on_record(void *state, const struct record *rec)
{
	struct dumper *dumper = state;
	struct job *job = &dumper->filter->job;

	if (job->writes_capture)
		writer_pass(&job->writer, rec);
	/* A pipe need not repeat the names in its EVENT_DESC as records. */
	if (unlikely(!dumper->has_names && !rec->in_header)) {
		event_desc_read(&dumper->filter->reader.header);
		dumper->has_names = true;
	}
	stats_add(&dumper->stats, rec);
	if (!lists_records(dumper) && !dumper->wants_folded)
		return NULL;
	if (likely(waits_its_turn(dumper, rec)))
		return rec->type == RECORD_SAMPLE && !is_selected(dumper, rec) ?
			       NULL :
			       order_push_tagged(&dumper->order, rec->time, rec->offset, rec->data,
						 rec->size);
	deliver(dumper, rec);
	return rec->type == RECORD_FINISHED_ROUND ?
		       deliver_until(dumper, dumper->stats.rounds.horizon) :
		       NULL;
}

must_check static struct error *end(void *state)
{
	struct dumper *dumper = state;
	const struct reader *reader = &dumper->filter->reader;
	struct printer *printer = &dumper->filter->job.printer;
	struct error *err = deliver_until(dumper, END_OF_TIME);

	if (dumper->wants_header)
		listing_print_header(&dumper->listing, &dumper->selection);
	if (dumper->wants_stats)
		stats_print(&dumper->stats, reader, &dumper->event_names, &dumper->emitter);
	if (dumper->wants_folded)
		folded_finish(&dumper->folded, printer);
	if (lists_records(dumper) && !dumper->emitter.is_json && !dumper->selection.nr_types)
		stats_print_closing(&dumper->stats, reader, &dumper->event_names, &printer->text);

	err = error_first(err,
			  error_at(error_take(&dumper->damage), reader->input.name, NO_OFFSET));
	err = error_first(err, check_event(dumper));
	release(dumper);
	return err;
}

const struct filter_hooks dumper_hooks = { begin, on_record, end };
