#include "merge.h"

#include "base/diag.h"
#include "base/os/io.h"
#include "base/os/stop.h"
#include "cli/filter.h"
#include "format/header/event_desc.h"
#include "pd-guest-merge/clock/offset.h"
#include "pd-guest-merge/output/interleave.h"
#include "pd-guest-merge/output/summary.h"

/* The guests share this much memory for sorting. */
#define GUESTS_MEMORY (8 * MIB)
#define MIN_GUEST_MEMORY (128 * KIB)

#define HELD_MEMORY MIB

struct guest_merge {
	struct filter *filter;
	struct reader *host;
	struct guest *guests;
	size_t nr_guests;

	/* These fields are filled in from the host's records before writing starts. */
	struct schedule schedule;
	struct cycle_clock host_clock;
	bool may_fit;	     /* Some guest has no offset, so one may have to be fitted. */
	bool has_started_up; /* The records that perf record makes at its start are over. */
	struct order held;   /* A stream's records so far, ordered by their offsets. */
	u64 held_offset;

	struct merged_header merged;
	struct interleaver interleaver;
};

must_check static struct error *read_guests(struct guest_merge *m)
{
	const size_t memory = MAX(GUESTS_MEMORY / m->nr_guests, MIN_GUEST_MEMORY);
	struct error *err = NULL;

	for (size_t i = 0; !err && i < m->nr_guests; i++)
		err = guest_read(&m->guests[i], m->filter, filter_input(m->filter, 1 + i), memory);
	return err;
}

must_check static struct error *check_threads(const struct guest_merge *m, const struct vm *vm)
{
	const pid_t *others = m->schedule.other_vms;
	auto_buffer struct buffer list = { 0 };
	struct error *err;

	if (vm->nr_named)
		return NULL;
	err = error_new(ERROR_USAGE, "the host's capture shows no vCPU thread in process %d",
			vm->pid);
	for (size_t i = 0; i < ARRAY_SIZE(m->schedule.other_vms) && others[i]; i++)
		buffer_printf(&list, "%s%d", i ? ", " : "", others[i]);
	if (list.size)
		error_append(err, "these processes have some: %.*s", (int)list.size, list.data);
	error_append(err,
		     "check the pid, start QEMU with -name NAME,debug-threads=on, or use --vcpu");
	return err;
}

must_check static struct error *make_header(struct guest_merge *m)
{
	struct header *host = &m->host->header;
	struct error *err;

	if ((err = schedule_finish(&m->schedule)) || (err = merged_header_init(&m->merged, host)))
		return err;
	for (struct guest *guest = m->guests; guest < m->guests + m->nr_guests; guest++) {
		guest->timebase.host = m->host_clock;
		if ((err = check_threads(m, guest->vm)))
			return err;
		if ((err = merged_header_add_guest(&m->merged, guest)))
			return error_at(err, guest_name(guest), NO_OFFSET);
		if ((err = stop_check()) || (err = offset_choose(guest, host, &m->schedule)))
			return err;
	}
	event_desc_update(&m->merged.header);
	return NULL;
}

must_check static struct error *write_record(struct guest_merge *m, const struct record *rec)
{
	struct error *err;

	/* On the second reading of a file, the header is already complete. */
	if (unlikely(rec->in_header) && m->host->is_replay)
		return NULL;
	err = interleaver_take(&m->interleaver, rec);
	return unlikely(err) ? error_at(err, m->host->input.name, rec->offset) : NULL;
}

must_check static struct error *write_held(struct guest_merge *m)
{
	struct order_item item;
	struct error *err;

	while (!(err = order_pop(&m->held, END_OF_TIME, &item)) && item.bytes.data) {
		struct record rec = header_view(&m->host->header, item.bytes);

		rec.offset = item.time;
		err = write_record(m, &rec);
		writer_settle(&m->filter->job.writer);
		if (err || writer_has_failed(&m->filter->job.writer) || (err = stop_check()))
			break;
	}
	return err;
}

must_check static struct error *start_writing(struct guest_merge *m)
{
	struct writer *writer = &m->filter->job.writer;
	struct error *err;

	if ((err = make_header(m)) || (err = filter_start_writing(m->filter, &m->merged.header)))
		return err;
	writer->fills_sample_times = true;
	interleaver_init(&m->interleaver, writer, &m->merged, &m->host->header, &m->schedule,
			 m->guests, m->nr_guests);
	schedule_rewind(&m->schedule);
	return write_held(m);
}

must_check static struct error *check_earlier_guests(const struct guest_merge *m,
						     const struct record *rec)
{
	const struct id_index index = id_index_decode(rec);

	for (size_t i = 0; index.origins.size && i < index.count; i++) {
		pid_t pid = id_index_entry(&index, i).origin.machine;

		if (schedule_find_vm(&m->schedule, pid))
			return error_new(ERROR_USAGE,
					 "the host's capture holds guest %d already; "
					 "start from the capture that perf recorded on the host",
					 pid);
	}
	return NULL;
}

static bool can_start_writing(const struct guest_merge *m)
{
	for (size_t i = 0; i < m->nr_guests; i++)
		if (!m->guests[i].vm->nr_named ||
		    !offset_can_be_chosen(&m->guests[i], &m->host->header))
			return false;
	return true;
}

must_check static struct error *survey_record(struct guest_merge *m, const struct record *rec)
{
	if (rec->type == RECORD_TIME_CONV)
		m->host_clock = cycle_clock_decode(rec);
	else if (rec->type == RECORD_ID_INDEX)
		return check_earlier_guests(m, rec);
	else if (rec->type == RECORD_COMM)
		schedule_note_name(&m->schedule, &m->host->header, rec);
	return m->may_fit ? schedule_note(&m->schedule, &m->host->header, rec) : NULL;
}

must_check static struct error *take_record(void *state, const struct record *rec)
{
	struct guest_merge *m = state;
	struct error *err;
	bool may_suffice;

	if (likely(m->filter->header))
		return write_record(m, rec);
	if (rec->in_header)
		return NULL;
	if ((err = survey_record(m, rec)) || !m->host->input.is_stream)
		return err;

	m->held_offset = MAX(m->held_offset, rec->offset);
	if ((err = order_push(&m->held, m->held_offset, rec->data, rec->size)))
		return err;
	may_suffice = m->has_started_up ? rec->type == RECORD_COMM : ends_start_up(rec);
	m->has_started_up |= may_suffice;
	return may_suffice && can_start_writing(m) ? start_writing(m) : NULL;
}

must_check static struct error *read_host(struct guest_merge *m)
{
	return filter_read(m->filter, m->host, m->filter->job.options->progress, take_record, m);
}

must_check static struct error *merge_host(struct guest_merge *m)
{
	struct error *err = read_host(m);

	job_count_input(&m->filter->job, m->host);
	if (!err && !m->filter->header && !(err = start_writing(m)) && !m->host->input.is_stream) {
		reader_rewind(m->host);
		err = read_host(m);
	}
	return err ? err : interleaver_finish(&m->interleaver);
}

/* Reports damage beside a refusal to merge, which the damage may have caused. */
must_check static struct error *explain_refusal(struct error *refusal, const struct error *damage)
{
	auto_free char *text = damage ? error_text(damage) : NULL;

	if (!text || !refusal)
		return refusal;
	diag_unresolved("an input is damaged", "%s", text);
	if (refusal->kind == ERROR_USAGE)
		refusal->kind = ERROR_INPUT;
	return refusal;
}

must_check static struct error *run_passes(void *state, struct filter *filter)
{
	struct guest_merge *m = state;
	struct job *job = &filter->job;
	struct error *err;

	m->filter = filter;
	m->host = &filter->reader;
	if ((err = read_guests(m)) || (err = reader_read_header(m->host)))
		return err;
	err = merge_host(m);
	if (!filter->header)
		return explain_refusal(err, filter->damage);
	for (size_t i = 0; i < m->nr_guests; i++) {
		job_count_input(job, m->guests[i].reader);
		if (!err && !writer_has_failed(&job->writer))
			summarize_guest(&m->guests[i], m->schedule.has_switches, &job->report);
	}
	return err;
}

struct error *merge_guests(const struct options *options, const struct guest_merge_options *opts)
{
	static const struct filter_hooks hooks = { .passes = run_passes };
	auto_free const char **paths = xresize(NULL, 1 + opts->nr_guests, sizeof(*paths));
	struct guest_merge m = { .nr_guests = opts->nr_guests };
	struct error *err;

	schedule_init(&m.schedule, opts);
	order_init(&m.held, HELD_MEMORY);
	m.guests = xzalloc(m.nr_guests * sizeof(*m.guests));
	paths[0] = options->input;
	for (size_t i = 0; i < m.nr_guests; i++) {
		guest_init(&m.guests[i], &m.schedule.vms[i], opts->guests[i].timebase,
			   opts->sideband_only);
		m.may_fit |= m.schedule.vms[i].keeps_pauses;
		paths[1 + i] = opts->guests[i].path;
	}
	raise_file_limit();
	err = filter_run_inputs(options, paths, 1 + m.nr_guests, &hooks, &m);

	interleaver_release(&m.interleaver);
	merged_header_release(&m.merged);
	order_release(&m.held);
	schedule_release(&m.schedule);
	for (size_t i = 0; i < m.nr_guests; i++)
		guest_release(&m.guests[i]);
	free(m.guests);
	return err;
}
