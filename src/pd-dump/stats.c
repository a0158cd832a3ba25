#include "stats.h"

#include "base/text.h"
#include "format/event_name.h"
#include "session/stack.h"

static void add_to(struct amount *amount, const struct record *rec)
{
	amount->records++;
	amount->bytes += record_stored_size(rec);
}

static struct event_stats *of_event(struct stats *stats, const struct event *event)
{
	while (unlikely(stats->nr_events <= event->index))
		ARRAY_APPEND(stats->by_event, stats->nr_events, (struct event_stats){ 0 });
	return &stats->by_event[event->index];
}

static void add_loss(struct stats *stats, const struct record *rec)
{
	struct event_stats unattributed = { 0 };
	struct event_stats *event = rec->event ? of_event(stats, rec->event) : &unattributed;
	struct cursor c = record_body(rec);
	const u64 first = cursor_u64(&c);

	if (rec->type == RECORD_LOST) {
		stats->lost_records += cursor_u64(&c);
	} else if (rec->misc & MISC_LOST_BY_FILTER) {
		stats->filtered_samples += first;
		event->filtered += first;
	} else {
		stats->lost_samples += first;
		event->lost += first;
	}
}

void stats_add(struct stats *stats, const struct record *rec)
{
	add_to(&stats->total, rec);
	add_to(likely(rec->type == RECORD_SAMPLE) || record_type_name(rec->type) ?
		       &stats->by_type[rec->type] :
		       &stats->unknown,
	       rec);
	if (likely(rec->type == RECORD_SAMPLE && rec->event)) {
		const struct sample_id id = sample_id_decode(rec);
		struct event_stats *event = of_event(stats, rec->event);

		add_to(&event->samples, rec);
		event->period += sample_period(rec, &id);
	} else if (rec->type == RECORD_LOST || rec->type == RECORD_LOST_SAMPLES) {
		add_loss(stats, rec);
	} else if (rec->type == RECORD_FINISHED_ROUND) {
		rounds_finish(&stats->rounds);
	}
	if (!rec->time || time_is_made_up(rec->time))
		return;
	stats->first_time = stats->first_time ? MIN(stats->first_time, rec->time) : rec->time;
	stats->nr_out_of_order += rec->time < stats->rounds.horizon;
	rounds_note(&stats->rounds, rec->time);
}

void stats_release(struct stats *stats)
{
	free(stats->by_event);
}

/* Compressed records never reach a tool, so their counts come from the reader. */
static struct amount of_type(const struct stats *stats, const struct reader *reader, u32 type)
{
	const struct framer *framer = &reader->framer;

	if (framer->nr_compressed && type == framer->compressed_type)
		return (struct amount){ framer->nr_compressed, framer->compressed_bytes };
	return stats->by_type[type];
}

static void print_count(struct buffer *text, const char *name, u64 count, u64 total)
{
	if (!count)
		return;
	buffer_printf(text, "%20s events: %10" PRIu64, name, count);
	buffer_printf(text, total ? "  (%4.1f%%)\n" : "\n",
		      100.0 * (double)count / (double)MAX(total, 1));
}

void stats_print_closing(const struct stats *stats, const struct reader *reader,
			 struct buffer *text)
{
	const struct header *header = &reader->header;
	const u64 total = stats->total.records + reader->framer.nr_compressed;

	buffer_printf(
		text, "\nAggregated stats:%s\n",
		header->features[FEATURE_AUXTRACE] ?
			" (excludes AUX area (e.g. instruction trace) decoded / synthesized events)" :
			"");
	print_count(text, "TOTAL", total, 0);
	for (u32 type = 0; type < NR_RECORD_TYPES; type++)
		print_count(text, record_type_name(type), of_type(stats, reader, type).records,
			    total);
	print_count(text, "UNKNOWN", stats->unknown.records, total);

	for (size_t i = 0; i < stats->nr_events; i++) {
		const struct event_stats *event = &stats->by_event[i];
		auto_free char *name = text_escape(event_name(header, header->events[i]));

		if (event->samples.records || event->lost || event->filtered)
			buffer_printf(text, "%s stats:\n", name);
		print_count(text, "SAMPLE", event->samples.records, 0);
		print_count(text, "LOST_SAMPLES", event->lost, 0);
		print_count(text, "LOST_SAMPLES (BPF)", event->filtered, 0);
	}
}

/* Describes one row of the table of types or of events. */
static void describe_amount(struct emitter *e, const char *name, struct amount amount)
{
	emit_printf(e, "%12" PRIu64 " %14" PRIu64 "  ", amount.records, amount.bytes);
	emit_string(e, "", "name", name);
	emit_unsigned(e, NULL, "count", amount.records);
	emit_unsigned(e, NULL, "bytes", amount.bytes);
}

static void describe_types(const struct stats *stats, const struct reader *reader,
			   struct emitter *e)
{
	emit_printf(e, "\n%12s %14s  %s\n", "records", "bytes", "type");
	emit_open(e, "types", "[");
	for (u32 type = 0; type <= NR_RECORD_TYPES; type++) {
		const bool is_known = type < NR_RECORD_TYPES;
		const struct amount amount =
			is_known ? of_type(stats, reader, type) : stats->unknown;

		if (!amount.records)
			continue;
		emit_open(e, ELEMENT, "{");
		describe_amount(e, is_known ? record_type_name(type) : "UNKNOWN", amount);
		emit_close(e, "}");
		emit_text(e, "\n");
	}
	emit_close(e, "]");
}

static void describe_events(const struct stats *stats, const struct header *header,
			    struct emitter *e)
{
	emit_printf(e, "\n%12s %14s  %s\n", "samples", "bytes", "event");
	emit_open(e, "events", "[");
	for (size_t i = 0; i < header->nr_events; i++) {
		const struct event_stats event =
			i < stats->nr_events ? stats->by_event[i] : (struct event_stats){ 0 };
		const struct event *attr = header->events[i];
		const pid_t machine =
			attr->nr_ids ? header_id_origin(header, attr->ids[0]).machine : 0;

		emit_open(e, ELEMENT, "{");
		describe_amount(e, event_name(header, attr), event.samples);
		if (machine)
			emit_signed(e, " in guest ", "machine_pid", machine);
		emit_unsigned(e, NULL, "period", event.period);
		emit_unsigned(e, event.lost ? ", lost " : NULL, "lost_samples", event.lost);
		emit_close(e, "}");
		emit_text(e, "\n");
	}
	emit_close(e, "]");
}

void stats_print(const struct stats *stats, const struct reader *reader, struct emitter *e)
{
	const u64 span = stats->rounds.newest - stats->first_time;

	emit_begin_line(e);
	emit_string(e, NULL, "type", "STATS");
	emit_unsigned(e, "records:          ", "records", stats->total.records);
	emit_unsigned(e, "\nbytes:            ", "bytes", stats->total.bytes);
	emit_unsigned(e, "\nsamples:          ", "samples", stats->by_type[RECORD_SAMPLE].records);
	emit_unsigned(e, "\nlost records:     ", "lost_records", stats->lost_records);
	emit_unsigned(e, "\nlost samples:     ", "lost_samples", stats->lost_samples);
	emit_unsigned(e, "\nfiltered samples: ", "filtered_samples", stats->filtered_samples);
	emit_unsigned(e, "\nout of order:     ", "out_of_order", stats->nr_out_of_order);
	emit_unsigned(e, "\nfirst time:       ", "first_time", stats->first_time);
	emit_unsigned(e, "\nlast time:        ", "last_time", stats->rounds.newest);
	emit_unsigned(e, NULL, "time_span", span);
	emit_printf(e, "\ntime span:        %.6f s\n", (double)span / NSEC_PER_SEC);
	describe_types(stats, reader, e);
	describe_events(stats, &reader->header, e);
	emit_end_line(e);
}
