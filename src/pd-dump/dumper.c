#include "dumper.h"

/* Two rounds of 4 MiB fit in this, so a busy recording is put in order without a temporary file. */
#define QUEUE_MEMORY (10 * MIB)

struct dumper {
	struct session_filter *sf;
	struct dump_options *wanted;
	struct emitter emitter;
	struct folded folded;
	struct listing listing;
	struct stats stats;
	struct unnamed_samples unnamed;
};

static bool lists_records(const struct dump_options *wanted)
{
	return !wanted->header && !wanted->stats && !wanted->folded;
}

static bool is_selected(struct dumper *dumper, const struct record *rec)
{
	struct selection *selection = &dumper->wanted->selection;

	return selection_has_type(selection, rec->type) &&
	       (rec->type != RECORD_SAMPLE ||
		selection_has_event(selection, dumper->sf->session.header, rec->event));
}

must_check static struct error *list_record(void *state, const struct record *rec)
{
	struct dumper *dumper = state;
	struct error *err;

	if (is_selected(dumper, rec) && unlikely(err = listing_print_record(&dumper->listing, rec)))
		session_note_malformed(&dumper->sf->session, err);
	printer_settle(&dumper->sf->filter->job.printer);
	return NULL;
}

must_check static struct error *fold_sample(void *state, const struct resolved_sample *sample)
{
	folded_add(&((struct dumper *)state)->folded, sample);
	return NULL;
}

/* A pipe may name its events late, and a capture that is passed on must not be cut off. */
static bool can_check_event_early(const struct filter *filter)
{
	const struct header *header = &filter->reader.header;

	return header->mode == MODE_FILE && header->features[FEATURE_EVENT_DESC] &&
	       !filter->job.writes_capture;
}

must_check static struct error *begin(void *state)
{
	struct dumper *dumper = state;
	struct dump_options *wanted = dumper->wanted;
	struct session *session = &dumper->sf->session;
	struct filter *filter = dumper->sf->filter;
	const struct header *header = session->header;
	struct error *err;

	if (can_check_event_early(filter) &&
	    (err = selection_check_event(&wanted->selection, header)))
		return err;
	session->ordered.keeps_stream_order = wanted->unsorted;
	session->ordered.queue.memory = QUEUE_MEMORY;
	dumper->emitter = (struct emitter){ &filter->job.printer.text, wanted->json };
	listing_init(&dumper->listing, &dumper->emitter, header, session, filter->reader.input.name,
		     !wanted->no_hex);
	dumper->listing.context.unnamed = &dumper->unnamed;
	dumper->listing.context.shows_lines = dumper->sf->wants_lines;
	folded_init(&dumper->folded, session, &wanted->selection, wanted->by_period,
		    dumper->sf->wants_lines);
	if (lists_records(wanted) && wanted->json && header->mode == MODE_FILE)
		listing_print_header(&dumper->listing, &wanted->selection);
	return NULL;
}

static bool on_arrival(void *state, const struct record *rec)
{
	struct dumper *dumper = state;
	struct job *job = &dumper->sf->filter->job;

	if (job->writes_capture)
		writer_pass(&job->writer, rec);
	stats_add(&dumper->stats, rec);
	/* A sample of another event may hold a reading of the one that is folded. */
	if (dumper->wanted->folded)
		return true;
	return lists_records(dumper->wanted) &&
	       (rec->type != RECORD_SAMPLE || is_selected(dumper, rec));
}

must_check static struct error *end(void *state)
{
	struct dumper *dumper = state;
	const struct dump_options *wanted = dumper->wanted;
	const struct reader *reader = &dumper->sf->filter->reader;
	struct printer *printer = &dumper->sf->filter->job.printer;

	if (wanted->header)
		listing_print_header(&dumper->listing, &wanted->selection);
	if (wanted->stats)
		stats_print(&dumper->stats, reader, &dumper->emitter);
	if (wanted->folded)
		folded_finish(&dumper->folded, printer, &dumper->unnamed);
	if (dumper->sf->wants_symbols)
		report_unnamed(&dumper->sf->filter->job.report, &dumper->unnamed,
			       wanted->max_unnamed);
	if (lists_records(wanted) && !wanted->json && !wanted->selection.nr_types)
		stats_print_closing(&dumper->stats, reader, &printer->text);
	return selection_check_event(&wanted->selection, &reader->header);
}

struct error *dump_capture(struct session_filter *sf, const struct options *options,
			   struct dump_options *wanted)
{
	const struct session_filter_hooks hooks = {
		.ordered.record = wanted->folded ? NULL : list_record,
		.ordered.sample = wanted->folded ? fold_sample : NULL,
		.begin = begin,
		.arrival = on_arrival,
		.end = end,
	};
	struct dumper dumper = { sf, wanted };
	struct error *err;

	if (sf->wants_symbols)
		use_huge_heap();
	err = session_filter_run(sf, options, &hooks, &dumper);
	unnamed_release(&dumper.unnamed);
	stats_release(&dumper.stats);
	listing_release(&dumper.listing);
	return err;
}
