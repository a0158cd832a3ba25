#include "merge.h"

#include "base/diag.h"
#include "base/os/io.h"
#include "base/os/stop.h"
#include "cli/job.h"
#include "cli/walk.h"
#include "format/header/event_desc.h"
#include "pd-guest-merge/clock/offset.h"
#include "pd-guest-merge/output/interleave.h"
#include "pd-guest-merge/output/summary.h"

/* For sorting, shared among the guests. */
#define GUESTS_MEMORY (8 * MIB)
#define MIN_GUEST_MEMORY (128 * KIB)

#define HELD_MEMORY MIB

struct merger {
	struct job job;
	struct reader host;
	struct guest *guests;
	size_t nr_guests;
	struct error *damage; /* in an input; it is reported after all else is written */

	/* The survey: */
	struct schedule schedule;
	struct cycle_clock host_clock;
	bool may_fit, has_started_up;
	struct order held; /* by offset in the input */
	u64 held_offset;

	bool is_writing;
	struct joint joint;
	struct weaver weaver;
};

/* Puts damage aside, and passes any other failure on. */
must_check static struct error *defer_damage(struct merger *m, const struct reader *reader,
					     struct error *err)
{
	if (!err || err->kind != ERROR_INPUT || !reader->at_end)
		return err;
	if (m->damage)
		diag_unresolved(reader->input.name, "%s", err->cause);
	m->damage = error_first(m->damage, err);
	return NULL;
}

must_check static struct error *open_inputs(struct merger *m, const struct request *request)
{
	struct error *err = job_open_input(&m->job, &m->host, m->job.options->input);

	raise_file_limit();
	m->guests = xzalloc(request->nr_guests * sizeof(*m->guests));
	for (size_t i = 0; !err && i < request->nr_guests; i++) {
		struct guest *guest = &m->guests[m->nr_guests++];

		guest->vm = &m->schedule.vms[i];
		guest->timebase = request->guests[i].timebase;
		guest->sideband_only = request->sideband_only;
		m->may_fit |= guest->vm->keeps_pauses;
		err = job_open_input(&m->job, &guest->reader, request->guests[i].path);
	}
	return err;
}

must_check static struct error *read_guests(struct merger *m)
{
	const size_t memory = MAX(GUESTS_MEMORY / m->nr_guests, MIN_GUEST_MEMORY);
	struct error *err = NULL;

	for (struct guest *guest = m->guests; !err && guest < m->guests + m->nr_guests; guest++)
		if (!(err = reader_read_header(&guest->reader)))
			err = defer_damage(m, &guest->reader,
					   guest_read(guest, m->job.options->progress, memory));
	return err;
}

must_check static struct error *check_threads(const struct merger *m, const struct vm *vm)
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
		error_append(err, "it shows some in %.*s", (int)list.size, list.data);
	error_append(err,
		     "check the pid, start QEMU with -name NAME,debug-threads=on, or use --vcpu");
	return err;
}

must_check static struct error *make_header(struct merger *m)
{
	struct header *host = &m->host.header;
	struct error *err;

	if ((err = schedule_finish(&m->schedule)) || (err = joint_init(&m->joint, host)))
		return err;
	for (struct guest *guest = m->guests; guest < m->guests + m->nr_guests; guest++) {
		guest->timebase.host = m->host_clock;
		if ((err = check_threads(m, guest->vm)))
			return err;
		if ((err = joint_add_guest(&m->joint, guest)))
			return error_at(err, guest_name(guest), NO_OFFSET);
		if ((err = stop_check()) || (err = offset_settle(guest, host, &m->schedule)))
			return err;
	}
	event_desc_update(&m->joint.header);
	return NULL;
}

must_check static struct error *write_record(struct merger *m, const struct record *rec)
{
	struct error *err;

	/* Read again, a file has nothing to add to the header. */
	if (unlikely(rec->in_header) && m->host.is_replay)
		return NULL;
	err = weaver_take(&m->weaver, rec);
	return unlikely(err) ? error_at(err, m->host.input.name, rec->offset) : NULL;
}

must_check static struct error *write_held(struct merger *m)
{
	struct order_item item;
	struct error *err;

	while (!(err = order_pop(&m->held, END_OF_TIME, &item)) && item.bytes.data) {
		struct record rec = header_view(&m->host.header, item.bytes);

		rec.offset = item.time;
		err = write_record(m, &rec);
		writer_settle(&m->job.writer);
		if (err || writer_has_failed(&m->job.writer) || (err = stop_check()))
			break;
	}
	return err;
}

must_check static struct error *begin_writing(struct merger *m)
{
	struct error *err;

	if ((err = make_header(m)) || (err = job_begin_writing(&m->job, &m->joint.header)))
		return err;
	m->is_writing = m->job.writer.fills_sample_times = true;
	m->weaver = (struct weaver){
		.writer = &m->job.writer,
		.joint = &m->joint,
		.host = &m->host.header,
		.schedule = &m->schedule,
		.guests = m->guests,
		.nr_guests = m->nr_guests,
		.built.swap = m->host.header.swap,
	};
	schedule_rewind(&m->schedule);
	return write_held(m);
}

must_check static struct error *check_earlier_guests(const struct merger *m,
						     const struct record *rec)
{
	const struct id_index index = id_index_decode(rec);

	for (size_t i = 0; index.origins.size && i < index.count; i++) {
		pid_t pid = id_index_entry(&index, i).origin.machine;

		if (schedule_find_vm(&m->schedule, pid))
			return error_new(ERROR_USAGE, "the host's capture holds guest %d already",
					 pid);
	}
	return NULL;
}

static bool knows_enough(const struct merger *m)
{
	for (size_t i = 0; i < m->nr_guests; i++)
		if (!m->guests[i].vm->nr_named ||
		    !offset_is_at_hand(&m->guests[i], &m->host.header))
			return false;
	return true;
}

must_check static struct error *survey_record(struct merger *m, const struct record *rec)
{
	if (rec->type == RECORD_TIME_CONV)
		m->host_clock = cycle_clock_decode(rec);
	else if (rec->type == RECORD_ID_INDEX)
		return check_earlier_guests(m, rec);
	else if (rec->type == RECORD_COMM)
		schedule_note_name(&m->schedule, &m->host.header, rec);
	return m->may_fit ? schedule_note(&m->schedule, &m->host.header, rec) : NULL;
}

must_check static struct error *take_record(struct merger *m, const struct record *rec)
{
	struct error *err;
	bool is_news;

	if (likely(m->is_writing))
		return write_record(m, rec);
	if (rec->in_header)
		return NULL;
	if ((err = survey_record(m, rec)) || !m->host.input.is_stream)
		return err;

	m->held_offset = MAX(m->held_offset, rec->offset);
	if ((err = order_push(&m->held, m->held_offset, rec->data, rec->size)))
		return err;
	is_news = m->has_started_up ? rec->type == RECORD_COMM : ends_start_up(rec);
	m->has_started_up |= is_news;
	return is_news && knows_enough(m) ? begin_writing(m) : NULL;
}

must_check static struct error *take_batch(void *context, bool *stop)
{
	struct merger *m = context;
	struct writer *writer = &m->job.writer;
	struct error *err = NULL;
	struct record rec;

	while (!err && reader_next(&m->host, &rec))
		err = take_record(m, &rec);
	if (!m->is_writing)
		return err;
	if (reader_is_ready(&m->host, 0))
		writer_settle(writer);
	else
		writer_flush(writer);
	*stop = writer_has_failed(writer);
	return err;
}

must_check static struct error *walk_host(struct merger *m)
{
	return defer_damage(m, &m->host,
			    walk_batches(&m->host, m->job.options->progress, take_batch, m));
}

must_check static struct error *merge_host(struct merger *m)
{
	struct error *err = walk_host(m);

	job_count_input(&m->job, &m->host);
	if (!err && !m->is_writing && !(err = begin_writing(m)) && !m->host.input.is_stream) {
		reader_rewind(&m->host);
		err = walk_host(m);
	}
	return err ? err : weaver_finish(&m->weaver);
}

/* Damage may be why there can be no merge, so it is told too, and decides the status. */
must_check static struct error *explain_refusal(const struct merger *m, struct error *refusal)
{
	auto_free char *damage = m->damage ? error_text(m->damage) : NULL;

	if (!damage || !refusal)
		return refusal;
	diag_unresolved("an input is damaged", "%s", damage);
	if (refusal->kind == ERROR_USAGE)
		refusal->kind = ERROR_INPUT;
	return refusal;
}

must_check static struct error *run(struct merger *m, const struct options *options,
				    const struct request *request)
{
	struct error *err;

	if ((err = job_open(&m->job, options)) || (err = open_inputs(m, request)) ||
	    (err = job_open_output(&m->job)) || (err = read_guests(m)) ||
	    (err = reader_read_header(&m->host)))
		return err;
	err = merge_host(m);
	if (!m->is_writing)
		return explain_refusal(m, err);
	for (size_t i = 0; i < m->nr_guests; i++) {
		job_count_input(&m->job, &m->guests[i].reader);
		if (!err && !writer_has_failed(&m->job.writer))
			account_for_guest(&m->guests[i], m->schedule.has_switches, &m->job.report);
	}
	return job_finish(&m->job, error_first(err, error_take(&m->damage)));
}

struct error *merge_guests(const struct options *options, const struct request *request)
{
	struct merger m = { 0 };
	struct error *err;

	schedule_init(&m.schedule, request);
	order_init(&m.held, HELD_MEMORY);
	err = run(&m, options, request);

	weaver_release(&m.weaver);
	joint_release(&m.joint);
	order_release(&m.held);
	schedule_release(&m.schedule);
	for (size_t i = 0; i < m.nr_guests; i++)
		guest_release(&m.guests[i]);
	free(m.guests);
	reader_close(&m.host);
	error_clear(&m.damage);
	return job_close(&m.job, err);
}
