#include "selector.h"

#include "base/text.h"
#include "format/event_name.h"
#include "machine/needs.h"
#include "machine/thread.h"
#include "stream/order.h"

#define QUEUE_MEMORY (2 * MIB)

/* A sample or a context switch that meets every criterion but, perhaps, that of --comm. */
struct candidate {
	struct thread_id thread;
	bool is_sample, has_cookie;
	u64 cookie;
	u64 user_ip; /* The innermost user frame of a sample in the kernel, or 0. */
	struct cgroup *cgroup;
};

/* The pass that finds the records to keep. */
struct selection_pass {
	struct selector *selector;
	bool *event_is_wanted;
	struct needs needs;
	struct rounds rounds;
	struct order queue; /* A tag is twice the serial number, plus one for a candidate. */
};

static bool cgroup_is_inside(const char *path, const struct names *wanted)
{
	path += strspn(path, "/");
	for (size_t i = 0; i < wanted->count; i++) {
		size_t length = strlen(wanted->list[i]);

		if (starts_with(path, wanted->list[i]) &&
		    (!length || !path[length] || path[length] == '/'))
			return true;
	}
	return false;
}

/* Returns the field, which is empty if the sample lacks it or is malformed. */
static struct span field_of(const struct record *rec, enum sample_field field)
{
	struct span fields[NR_SAMPLE_FIELDS];
	auto_error struct error *err = sample_fields(rec, field, fields);

	if (err)
		return (struct span){ 0 };
	return fields[field];
}

static bool time_and_cpu_match(const struct criteria *criteria, const struct sample_id *id)
{
	return (!id->time || ranges_allow(&criteria->times.ranges, id->time)) &&
	       (id->cpu < 0 || ranges_allow(&criteria->cpus, id->cpu));
}

static bool comm_matches(struct selection_pass *pass, const struct thread_id *thread)
{
	const struct names *wanted = &pass->selector->criteria->comms;
	struct unnamed_comm unnamed;
	const char *comm;

	if (!wanted->count)
		return true;
	if (!(comm = needs_comm(&pass->needs, thread))) {
		unnamed = unnamed_comm(thread->tid);
		comm = thread->tid ? unnamed.text : IDLE_COMM;
	}
	for (size_t i = 0; i < wanted->count; i++)
		if (!strcmp(comm, wanted->list[i]))
			return true;
	return false;
}

static void judge(struct selection_pass *pass, const struct candidate *candidate, u64 serial)
{
	struct selector *selector = pass->selector;
	struct thread_id thread = candidate->thread;

	if (!comm_matches(pass, &thread))
		return;
	/* The host sampled a guest, so the thread is the hypervisor's. */
	if (!thread.machine) {
		thread.machine = HOST_MACHINE;
		selector->keeps_guests = true;
	}
	/*
	 * A context switch has no cgroup, so with --cgroup it only follows its process's
	 * samples.
	 */
	if (!candidate->is_sample && selector->criteria->cgroups.count &&
	    !needs_has_process(&pass->needs, &thread))
		return;
	serial_keep(&selector->kept, serial);
	selector->nr_selected += candidate->is_sample;
	needs_add_thread(&pass->needs, &thread);
	if (candidate->is_sample)
		needs_add_user_ip(&pass->needs, &thread, candidate->user_ip);
	if (candidate->has_cookie)
		needs_add_cookie(&pass->needs, &thread, candidate->cookie);
	if (candidate->cgroup)
		candidate->cgroup->is_sampled = true;
}

must_check static struct error *flush(struct selection_pass *pass, u64 until)
{
	const struct input_capture *capture = pass->selector->capture;
	struct order_item item;
	struct error *err;

	while (!(err = order_pop(&pass->queue, until, &item)) && item.bytes.data) {
		if (item.tag % 2) {
			judge(pass, (const void *)item.bytes.data, item.tag / 2);
		} else {
			const struct record rec = header_view(&capture->reader->header, item.bytes);

			needs_note(&pass->needs, &rec, capture_machine(capture, &rec),
				   item.tag / 2);
		}
	}
	return err;
}

/* Fills in what only a sample has. Returns false if its event or its cgroup is not wanted. */
static bool examine_sample(const struct selection_pass *pass, const struct record *rec,
			   struct candidate *candidate)
{
	const struct input_capture *capture = pass->selector->capture;
	const struct names *cgroups = &pass->selector->criteria->cgroups;
	const struct span id = capture->cgroups ? field_of(rec, FIELD_CGROUP) : (struct span){ 0 };
	struct callchain_cursor c;
	struct span chain;

	if (id.size)
		candidate->cgroup = capture_find_cgroup(capture, load_u64(id.data, rec->swap));
	if (!pass->event_is_wanted[rec->event->index] ||
	    (cgroups->count &&
	     !(candidate->cgroup && cgroup_is_inside(candidate->cgroup->path, cgroups))))
		return false;
	if (!cpumode_is_kernel(record_cpumode(rec)) &&
	    !capture->has_type[RECORD_CALLCHAIN_DEFERRED])
		return true;
	chain = field_of(rec, FIELD_CALLCHAIN);
	candidate->has_cookie = callchain_is_deferred(chain, rec->swap, &candidate->cookie);
	for (callchain_begin(&c, chain, rec->swap, true);
	     !candidate->user_ip && callchain_next(&c);)
		candidate->user_ip = c.in_kernel ? 0 : c.ip;
	return true;
}

must_check static struct error *queue_candidate(struct selection_pass *pass,
						const struct record *rec, u64 time)
{
	const struct criteria *criteria = pass->selector->criteria;
	const struct input_capture *capture = pass->selector->capture;
	const struct sample_id id = sample_id_decode(rec);
	struct candidate candidate;

	if (!time_and_cpu_match(criteria, &id) || !ranges_allow(&criteria->pids, (u32)id.pid) ||
	    !ranges_allow(&criteria->tids, (u32)id.tid))
		return NULL;
	memset(&candidate, 0, sizeof(candidate)); /* The padding may be written to the spool. */
	candidate.thread = (struct thread_id){ capture_machine(capture, rec), id.pid, id.tid };
	candidate.is_sample = rec->type == RECORD_SAMPLE;
	if (candidate.is_sample && !examine_sample(pass, rec, &candidate))
		return NULL;
	return order_push_tagged(&pass->queue, time, 2 * capture->serial + 1, &candidate,
				 sizeof(candidate));
}

/* Returns true if the record is kept only for the sake of selected samples. */
static bool describes_a_process(const struct input_capture *capture, const struct record *rec)
{
	/* The host's own records about a guest have no machine, and describe the guest's kernel. */
	return ((record_is_mmap(rec) && !cpumode_is_kernel(record_cpumode(rec))) ||
		record_is_task(rec) || rec->type == RECORD_NAMESPACES ||
		rec->type == RECORD_CALLCHAIN_DEFERRED) &&
	       capture_machine(capture, rec);
}

must_check static struct error *queue_record(void *context, struct input_capture *capture,
					     struct record *rec)
{
	struct selection_pass *pass = context;
	u64 time;

	rounds_note(&pass->rounds, rec->time);
	if (rec->type == RECORD_FINISHED_ROUND && !capture->breaks_rounds) {
		rounds_finish(&pass->rounds);
		return flush(pass, pass->rounds.horizon);
	}
	if (!rec->event)
		return NULL;
	/* If only samples have times, perf takes the records in the order of the stream. */
	time = rec->event->trailer.time ? rec->time : 0;
	if (rec->type == RECORD_SAMPLE || record_is_switch(rec))
		return queue_candidate(pass, rec, time);
	if (!describes_a_process(capture, rec))
		return NULL;
	return order_push_tagged(&pass->queue, time, 2 * capture->serial, rec->data, rec->size);
}

/* Returns the latest time at which a record can matter to a selected sample. */
static u64 last_time_needed(const struct ranges *times, const struct input_capture *capture)
{
	u64 last = 0;

	/* perf resolves a deferred call chain when it arrives, which may be much later. */
	if (!times->count || capture->has_type[RECORD_CALLCHAIN_DEFERRED])
		return UINT64_MAX;
	for (size_t i = 0; i < times->count; i++)
		last = MAX(last, times->list[i].last);
	return last;
}

struct error *selector_init(struct selector *selector, const struct criteria *criteria,
			    struct input_capture *capture)
{
	const struct header *header = &capture->reader->header;
	struct selection_pass pass = { selector, xzalloc(header->nr_events * sizeof(bool)) };
	struct error *err;

	*selector = (struct selector){ criteria, capture };
	memset(pass.event_is_wanted, !criteria->events.count, header->nr_events);
	for (size_t i = 0; i < criteria->events.count; i++)
		events_match(header, criteria->events.list[i], pass.event_is_wanted);
	pass.needs =
		(struct needs){ &selector->kept, last_time_needed(&criteria->times.ranges, capture),
				header->has_off_cpu };
	order_init(&pass.queue, QUEUE_MEMORY);
	pass.queue.may_grow = true;

	if (!(err = capture_replay(capture, WHEN_NEVER, queue_record, &pass)))
		err = flush(&pass, END_OF_TIME);
	order_release(&pass.queue);
	needs_release(&pass.needs);
	free(pass.event_is_wanted);
	return err ? err : prune_build_ids(selector);
}

void selector_release(struct selector *selector)
{
	buffer_release(&selector->kept);
	counter_totals_release(&selector->totals);
	buffer_release(&selector->changed);
}

bool selector_has(const struct selector *selector, const struct record *rec)
{
	const struct input_capture *capture = selector->capture;
	struct cursor body = record_body(rec);
	const struct cgroup *cgroup;
	struct sample_id id;

	if (!rec->event)
		return true;
	if (rec->type == RECORD_SAMPLE || record_is_switch(rec))
		return serial_is_kept(&selector->kept, capture->serial);
	if (describes_a_process(capture, rec))
		return serial_is_kept(&selector->kept, capture->serial) ||
		       (selector->keeps_guests && record_is_from_guest(rec));
	if (rec->type == RECORD_CGROUP) {
		cgroup = capture_find_cgroup(capture, cursor_u64(&body));
		return cgroup && cgroup->is_sampled;
	}
	if (rec->type != RECORD_LOST && rec->type != RECORD_THROTTLE &&
	    rec->type != RECORD_UNTHROTTLE)
		return true;
	id = sample_id_decode(rec);
	return time_and_cpu_match(selector->criteria, &id);
}

bool selector_keeps(struct selector *selector, struct record *rec)
{
	const bool keeps = selector_has(selector, rec);

	if (rec->type != RECORD_SAMPLE || !rec->event || !(rec->event->sample_type & SAMPLE_READ))
		return keeps;
	selector->changed.size = 0;
	buffer_put(&selector->changed, rec->data, rec->size);
	counters_rebase(&selector->totals, rec, keeps ? selector->changed.data : NULL);
	rec->data = selector->changed.data;
	return keeps;
}
