#include "splitter.h"

#include "base/diag.h"
#include "base/text.h"
#include "cgroups.h"
#include "cli/filter.h"
#include "deadline.h"
#include "format/counters.h"
#include "format/records/mmap.h"
#include "format/records/task.h"
#include "machine/live.h"
#include "pieces.h"
#include "stream/deferred.h"
#include "stream/order.h"
#include "stream/rounds.h"

#define QUEUE_MEMORY (2 * MIB)

/* This near to --size, records are written in order of time, so that the cut is exact. */
#define SIZE_MARGIN (4 * MIB)

/* A thread's samples stop waiting for their deferred call chain once they take this much. */
#define MAX_UNPAIRED_SIZE MIB

struct splitter {
	const struct split_options *opts;
	struct filter *filter;
	struct header *header;
	struct pieces pieces;
	struct live_records live;
	struct known_cgroups cgroups;
	struct rounds rounds;
	struct deadline deadline;
	struct order queue;
	u64 nr_queued;

	/* Adjacent records of the next piece, which are still in the reader's buffer. */
	struct span gathered;
	u64 oldest_gathered; /* The oldest time gathered for that piece, queued or not. */

	/* These describe the current piece. */
	u64 end;    /* Its records are older than this, which is 0 until one of them has a time. */
	u64 newest; /* The newest time written so far. */
	u64 size;   /* The bytes of its own records. */
	u64 previous_end, previous_newest;

	bool defers; /* Samples may have deferred call chains. */
	struct deferred deferred;
	u64 nr_unpaired;
	struct counter_totals totals;
	struct buffer rebased;

	u64 nr_carried, nr_late, nr_untimed;
};

/* Returns 0 for a record that perf does not order by time, or whose time is made up. */
static inline u64 time_of(const struct record *rec)
{
	return rec->time && rec->event->trailer.time && !time_is_made_up(rec->time) ? rec->time : 0;
}

static inline bool is_nearly_full(const struct splitter *s)
{
	return s->opts->size && s->size + SIZE_MARGIN >= s->opts->size;
}

must_check static struct error *begin_piece(struct splitter *s, u64 time)
{
	struct error *err = piece_open(&s->pieces, s->header);

	if (err)
		return err;
	/* The first record to be written need not be the piece's oldest. */
	time = MIN(time ? time : s->newest, s->oldest_gathered);
	live_prune(&s->live, MIN(time, MAX(s->previous_end, s->rounds.horizon)));
	s->oldest_gathered = END_OF_TIME;
	for (size_t i = 0; i < s->live.count; i++) {
		struct record rec;

		live_view(&s->live, i, &rec);
		piece_write(s->pieces.open, &rec);
	}
	piece_settle(s->pieces.open);
	s->nr_carried += s->live.count;
	counters_restart(&s->totals);
	return NULL;
}

must_check static struct error *end_piece(struct splitter *s)
{
	s->previous_end = s->end;
	s->previous_newest = s->newest;
	s->end = s->size = 0;
	return s->pieces.open ? piece_close(&s->pieces) : NULL;
}

static void write_rebased(struct splitter *s, const struct record *sample)
{
	struct record rec = *sample;

	s->rebased.size = 0;
	buffer_put(&s->rebased, sample->data, sample->size);
	counters_rebase(&s->totals, sample, s->rebased.data);
	rec.data = s->rebased.data;
	piece_write(s->pieces.open, &rec);
	piece_settle(s->pieces.open);
}

static void write_cgroup(struct splitter *s, const struct record *sample)
{
	const struct span missing = cgroups_missing(&s->cgroups, sample, s->pieces.count);
	struct record rec;

	if (!missing.size)
		return;
	rec = header_view(s->header, missing);
	piece_write(s->pieces.open, &rec);
	piece_settle(s->pieces.open);
	s->nr_carried++;
}

static inline void write_sample(struct splitter *s, const struct record *sample)
{
	if (unlikely(s->cgroups.table))
		write_cgroup(s, sample);
	if (unlikely(sample->event->sample_type & SAMPLE_READ))
		write_rebased(s, sample);
	else
		piece_write(s->pieces.open, sample);
}

must_check static force_inline struct error *write_record(struct splitter *s,
							  const struct record *rec)
{
	const bool is_full = s->opts->size && s->size >= s->opts->size;
	const u64 time = time_of(rec);
	struct error *err;

	/* Without times, there is nothing to wait for. */
	if (unlikely(is_full) && !time && rec->type == RECORD_SAMPLE && (err = end_piece(s)))
		return err;
	if (unlikely(!s->pieces.open) && (err = begin_piece(s, time)))
		return err;
	if (likely(rec->type == RECORD_SAMPLE && rec->event)) {
		write_sample(s, rec);
	} else {
		if (rec->type == RECORD_CGROUP && rec->event &&
		    rec->event->sample_type & SAMPLE_CGROUP)
			cgroups_note(&s->cgroups, rec, s->pieces.count);
		else
			live_note(&s->live, rec);
		piece_write(s->pieces.open, rec);
	}
	s->newest = MAX(s->newest, time);
	s->size += rec->size;
	if (s->opts->size && s->size >= s->opts->size && time)
		s->end = MIN(s->end, s->newest + 1);
	return NULL;
}

/* Writes whole records whose memory will soon be reused. */
must_check static struct error *write_copies(struct splitter *s, struct span records)
{
	struct error *err = NULL;

	for (struct record rec; !err && records.size; records = span_after(records, rec.size)) {
		header_view_in(s->header, &rec, records.data);
		err = write_record(s, &rec);
	}
	if (s->pieces.open)
		piece_settle(s->pieces.open);
	return err;
}

/* `chain` is the whole CALLCHAIN_DEFERRED record, or empty if that was lost. */
must_check static struct error *write_paired(void *state, struct span sample, struct span chain)
{
	struct splitter *s = state;
	struct error *err;

	s->nr_unpaired--;
	/* A sample can follow its chain, which may then be in the piece before. */
	if (chain.size && header_view(s->header, chain).time < s->previous_end &&
	    (err = write_copies(s, chain)))
		return err;
	return write_copies(s, sample);
}

/*
 * Writes a record that comes in order of time. A thread may block for long between a sample and its
 * deferred call chain, so the sample goes into the piece that gets the chain.
 */
must_check static struct error *write_deferring(struct splitter *s, const struct record *rec)
{
	const struct span bytes = { rec->data, rec->size };
	struct span fields[NR_SAMPLE_FIELDS];
	auto_error struct error *malformed = NULL;
	struct error *err = NULL;
	u64 thread, cookie;

	thread = deferred_thread_key(header_machine(s->header, rec), sample_id_decode(rec).tid);
	if (rec->type == RECORD_SAMPLE &&
	    !(malformed = sample_fields(rec, FIELD_CALLCHAIN, fields)) &&
	    callchain_is_deferred(fields[FIELD_CALLCHAIN], rec->swap, &cookie)) {
		s->nr_unpaired++;
		return deferred_add_sample(&s->deferred, thread, cookie, bytes);
	}
	/* The samples that waited for this record may fill the piece, which must end after it. */
	s->newest = MAX(s->newest, rec->time);
	if (rec->type == RECORD_CALLCHAIN_DEFERRED) {
		struct cursor body = record_body(rec);

		err = deferred_add_chain(&s->deferred, thread, cursor_u64(&body), bytes);
	} else if (rec->type == RECORD_EXIT) {
		/* No chain will come now, so let go of the thread's samples. */
		err = deferred_add_chain(&s->deferred, thread, 0, (struct span){ 0 });
		deferred_note_exit(&s->deferred, thread);
	}
	return err ? err : write_copies(s, bytes);
}

/* Pieces follow one another without a gap, unless nothing was recorded for a whole piece. */
static u64 end_for(const struct splitter *s, u64 first_time)
{
	const u64 every = s->opts->every_ns;
	const bool follows = s->previous_end && first_time >= s->previous_end &&
			     first_time - s->previous_end < every;

	return every ? (follows ? s->previous_end : first_time) + every : END_OF_TIME - 1;
}

/*
 * Queues the gathered records as one item, dated at the next piece's last nanosecond. That piece's
 * singly queued records were all read earlier and come out first, so equal times keep their order.
 */
must_check static struct error *queue_gathered(struct splitter *s)
{
	const struct span records = s->gathered;

	if (!records.size)
		return NULL;
	s->gathered = (struct span){ 0 };
	s->nr_queued++;
	return order_push(&s->queue, s->end + s->opts->every_ns - 1, records.data, records.size);
}

/* Records that are known to belong to the next piece need no sorting. */
static inline bool may_gather(const struct splitter *s, u64 time)
{
	return s->end && time - s->end < s->opts->every_ns && !s->opts->size && !s->defers;
}

must_check static inline struct error *gather(struct splitter *s, const struct record *rec)
{
	struct error *err;

	if (unlikely((uintptr_t)rec->data != (uintptr_t)s->gathered.data + s->gathered.size)) {
		if ((err = queue_gathered(s)))
			return err;
		s->gathered.data = rec->data;
	}
	s->gathered.size += rec->size;
	s->oldest_gathered = MIN(s->oldest_gathered, rec->time);
	return NULL;
}

/* Returns the time of the newest record that may be written now. */
static u64 last_writable(const struct splitter *s, u64 horizon)
{
	const u64 every = s->opts->every_ns;

	if (s->end)
		return s->defers || is_nearly_full(s) ? MIN(s->end - 1, horizon) : s->end - 1;
	if (!every)
		return END_OF_TIME;
	/*
	 * A record within --every of the previous end fixes the piece's end at once. Otherwise the
	 * piece starts at its oldest record, which is known only up to the horizon.
	 */
	return MAX(horizon, s->previous_end ? s->previous_end + every - 1 : 0);
}

/* Writes what waits, and ends pieces, given that no record older than `horizon` is to come. */
must_check static struct error *advance(struct splitter *s, u64 horizon)
{
	/* Even if the queue can take no more, what it holds is written. */
	struct error *queue_error = queue_gathered(s), *err = NULL;
	struct order_item item;

	while (!err && !(err = order_pop(&s->queue, last_writable(s, horizon), &item))) {
		if (item.bytes.data) {
			struct record rec;

			header_view_in(s->header, &rec, item.bytes.data);
			s->nr_queued--;
			/*
			 * pd-inject-jit dates the code that was there at the start long
			 * before it.
			 */
			if (!s->end && (s->previous_end || !record_is_mmap(&rec)))
				s->end = end_for(s, item.time);
			err = s->defers && rec.event ? write_deferring(s, &rec) :
						       write_copies(s, item.bytes);
		} else if (s->end && horizon >= s->end && (s->nr_queued || horizon < END_OF_TIME)) {
			err = end_piece(s);
		} else {
			break;
		}
	}
	return error_first(queue_error, err);
}

must_check static struct error *on_round(struct splitter *s, const struct record *rec)
{
	struct error *err;

	rounds_finish(&s->rounds);
	s->deadline.round_is_open = false;
	if ((err = advance(s, s->rounds.horizon)))
		return err;
	live_prune_if_grown(&s->live, s->rounds.horizon);
	/* A round would promise that no sample as old as an unpaired one is to come. */
	if (s->pieces.open && !s->nr_unpaired)
		piece_write(s->pieces.open, rec);
	return NULL;
}

static bool must_be_sorted(const struct splitter *s, const struct record *rec)
{
	return is_nearly_full(s) ||
	       (s->defers && (rec->type == RECORD_SAMPLE || rec->type == RECORD_EXIT ||
			      rec->type == RECORD_CALLCHAIN_DEFERRED));
}

static void note_late(struct splitter *s)
{
	/* An endless run never gets to its closing warnings. */
	if (!s->nr_late++)
		diag_notice(
			"a mapping or a name came after its piece was finished, so samples there may lack names");
}

must_check static struct error *on_record(void *state, const struct record *rec)
{
	struct splitter *s = state;
	const u64 time = time_of(rec);

	if (likely(rec->type == RECORD_SAMPLE)) {
		if (unlikely(!time) && !time_is_made_up(rec->time))
			s->nr_untimed++;
	} else if (rec->type == RECORD_FINISHED_ROUND) {
		return on_round(s, rec);
	} else if (rec->in_header) {
		/* Later pieces get it from the header. */
		if (s->pieces.open)
			piece_write(s->pieces.open, rec);
		return NULL;
	} else if (rec->type == RECORD_AUXTRACE_INFO || rec->type == RECORD_AUXTRACE ||
		   rec->type == RECORD_STAT) {
		return error_new(ERROR_USAGE, "AUX data and the counts of perf stat cannot be cut");
	} else if (unlikely(time < s->previous_newest) && time && rec->type != RECORD_EXIT &&
		   (record_is_mmap(rec) || record_is_task(rec))) {
		note_late(s);
	}
	if (unlikely(!s->rounds.newest) && time)
		s->defers = header_defers_callchains(s->header);
	rounds_note(&s->rounds, time);
	s->deadline.round_is_open = true;
	if (!time || (time < s->end && !must_be_sorted(s, rec)))
		return write_record(s, rec);
	if (record_is_mmap(rec))
		deadline_note_mapping(&s->deadline, rec);
	if (may_gather(s, time))
		return gather(s, rec);
	s->nr_queued++;
	return order_push(&s->queue, time, rec->data, rec->size);
}

must_check static struct error *after_batch(void *state)
{
	struct splitter *s = state;
	struct error *err = queue_gathered(s);

	err = error_first(err, piece_flush(&s->pieces));
	for (bool is_ready = false; !err && !is_ready;) {
		u64 overdue;

		is_ready =
			deadline_wait(&s->deadline, &s->filter->reader, s->rounds.newest, &overdue);
		if (overdue || !is_ready)
			err = advance(s, MAX(overdue, s->rounds.horizon));
		err = error_first(err, piece_flush(&s->pieces));
	}
	return err;
}

must_check static struct error *begin(void *state, struct filter *filter)
{
	struct splitter *s = state;

	s->filter = filter;
	s->live.header = s->header = &filter->reader.header;
	s->pieces.series.inputs = filter->job.inputs;
	return pieces_begin(&s->pieces);
}

must_check static struct error *end(void *state)
{
	struct splitter *s = state;
	struct report *report = &s->filter->job.report;
	struct error *err = advance(s, END_OF_TIME);

	if (!err)
		err = deferred_finish(&s->deferred);
	/* A capture without records still makes a piece. */
	if (!err && !s->pieces.count && s->header->nr_events && s->filter->reader.at_end)
		err = begin_piece(s, 0);
	err = error_first(err, end_piece(s));
	if (s->nr_late)
		diag_unresolved(
			"late records",
			"%" PRIu64
			" record%s with mappings or names came after a piece was finished, "
			"so its samples may lack names; pd-cat can join it with the next piece, "
			"and a pd-inject-jit before pd-split needs --max-delay 2",
			s->nr_late, plural(s->nr_late));
	if (s->nr_untimed && s->opts->every_ns)
		diag_unresolved("--every",
				"%" PRIu64 " sample%s had no time to be cut by; "
				"record with --timestamp, or use --size",
				s->nr_untimed, plural(s->nr_untimed));
	report_count(report, "records_carried", s->nr_carried);
	report_count(report, "records_late", s->nr_late);
	return error_first(err, pieces_end(&s->pieces, report));
}

struct error *split(const struct options *options, const struct split_options *opts)
{
	const struct filter_hooks hooks = { begin, on_record, end, .after_batch = after_batch };
	struct splitter s = {
		.opts = opts,
		.oldest_gathered = END_OF_TIME,
		.deadline = { &s.live, opts->every_ns },
		.pieces = { options, opts->command, { opts->prefix, .keep = opts->keep } },
	};
	struct error *err;

	order_init(&s.queue, QUEUE_MEMORY);
	s.queue.may_grow = true;
	deferred_init(&s.deferred, MAX_UNPAIRED_SIZE, write_paired, &s);
	err = filter_run(options, &hooks, &s);

	series_release(&s.pieces.series);
	live_release(&s.live);
	cgroups_release(&s.cgroups);
	order_release(&s.queue);
	deferred_release(&s.deferred);
	counter_totals_release(&s.totals);
	buffer_release(&s.rebased);
	return err;
}
