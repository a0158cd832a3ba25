#include "selector.h"

#include "base/text.h"
#include "format/callchain.h"
#include "format/event_name.h"
#include "format/records/task.h"

/* Cookies are hashed to this many bits. A collision only keeps a chain that nothing uses. */
#define COOKIE_BITS 26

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

static void find_cgroups(struct selector *selector)
{
	const struct capture *capture = selector->capture;

	selector->cgroup_ids = xresize(NULL, capture->nr_cgroups, sizeof(u64));
	for (size_t i = 0; i < capture->nr_cgroups; i++)
		if (cgroup_is_inside(capture->cgroups[i].path, &selector->criteria->cgroups))
			selector->cgroup_ids[selector->nr_cgroup_ids++] = capture->cgroups[i].id;
	qsort(selector->cgroup_ids, selector->nr_cgroup_ids, sizeof(u64), compare_u64);
}

/* Returns the field, which is empty if the sample lacks it or is malformed. */
static struct span field_of(const struct record *rec, enum sample_field field)
{
	struct span fields[NR_SAMPLE_FIELDS] = { 0 };
	auto_error struct error *err = sample_fields(rec, field, fields);

	return err ? (struct span){ 0 } : fields[field];
}

static bool cgroup_matches(const struct selector *selector, const struct record *rec)
{
	struct span field;
	u64 id;

	if (!selector->criteria->cgroups.count)
		return true;
	field = field_of(rec, FIELD_CGROUP);
	if (!field.size)
		return false;
	id = load_u64(field.data, rec->swap);
	return bsearch(&id, selector->cgroup_ids, selector->nr_cgroup_ids, sizeof(id), compare_u64);
}

static bool comm_matches(const struct selector *selector, const struct record *rec,
			 const struct sample_id *id)
{
	const struct names *wanted = &selector->criteria->comms;
	const struct capture *capture = selector->capture;
	struct unnamed_comm unnamed;
	const char *comm;
	struct moment at;

	if (!wanted->count)
		return true;
	/* If COMM records have no times, perf applies them in the order of the stream. */
	at = (struct moment){ rec->event->trailer.time ? id->time : 0, capture->serial };
	comm = history_comm(&capture->history, capture_machine(capture, rec), id->tid, at);
	if (!comm) {
		unnamed = unnamed_comm(id->tid);
		comm = unnamed.text;
	}
	for (size_t i = 0; i < wanted->count; i++)
		if (!strcmp(comm, wanted->list[i]))
			return true;
	return false;
}

static bool time_and_cpu_match(const struct criteria *criteria, const struct sample_id *id)
{
	return (!id->time || ranges_allow(&criteria->times.ranges, id->time)) &&
	       (id->cpu < 0 || ranges_allow(&criteria->cpus, id->cpu));
}

/* Tests the criteria that apply to context switches as well as to samples. */
static bool sample_id_matches(const struct selector *selector, const struct record *rec)
{
	const struct criteria *criteria = selector->criteria;
	const struct sample_id id = sample_id_decode(rec);

	return time_and_cpu_match(criteria, &id) && ranges_allow(&criteria->pids, (u32)id.pid) &&
	       ranges_allow(&criteria->tids, (u32)id.tid) && comm_matches(selector, rec, &id);
}

static bool sample_matches(const struct selector *selector, const struct record *rec)
{
	return selector->event_is_wanted[rec->event->index] && sample_id_matches(selector, rec) &&
	       cgroup_matches(selector, rec);
}

static size_t cookie_bit(u64 cookie)
{
	return hash_slot(cookie, COOKIE_BITS);
}

must_check static struct error *note_needs(void *context, struct capture *capture,
					   struct record *rec)
{
	struct selector *selector = context;
	u64 cookie;

	/* A SWITCH record has no cgroup, so with --cgroup only samples make a process needed. */
	if (record_is_switch(rec) && rec->event && !selector->criteria->cgroups.count &&
	    sample_id_matches(selector, rec))
		history_need(&capture->history, sample_id_decode(rec).pid, selector->last_time);
	if (rec->type != RECORD_SAMPLE || !rec->event || !sample_matches(selector, rec))
		return NULL;
	selector->nr_selected++;
	history_need(&capture->history, sample_id_decode(rec).pid, selector->last_time);
	if (selector->cookies &&
	    callchain_is_deferred(field_of(rec, FIELD_CALLCHAIN), rec->swap, &cookie))
		selector->cookies[cookie_bit(cookie) / 8] |= 1 << cookie_bit(cookie) % 8;
	return NULL;
}

struct error *selector_init(struct selector *selector, const struct criteria *criteria,
			    struct capture *capture)
{
	const struct header *header = &capture->reader->header;
	const struct ranges *times = &criteria->times.ranges;
	struct error *err;

	*selector =
		(struct selector){ criteria, capture, .last_time = times->count ? 0 : UINT64_MAX };
	for (size_t i = 0; i < times->count; i++)
		selector->last_time = MAX(selector->last_time, times->list[i].last);
	selector->event_is_wanted = xzalloc(header->nr_events * sizeof(bool));
	memset(selector->event_is_wanted, !criteria->events.count, header->nr_events);
	for (size_t i = 0; i < criteria->events.count; i++)
		events_match(header, criteria->events.list[i], selector->event_is_wanted);
	if (capture->has_type[RECORD_CALLCHAIN_DEFERRED]) {
		selector->cookies = xzalloc(BIT(COOKIE_BITS) / 8);
		/* perf resolves a call chain when it arrives, which may be much later. */
		selector->last_time = UINT64_MAX;
	}
	find_cgroups(selector);

	err = capture_replay(capture, WHEN_NEVER, note_needs, selector);
	history_need_ancestors(&capture->history);
	return err;
}

void selector_release(struct selector *selector)
{
	free(selector->event_is_wanted);
	free(selector->cgroup_ids);
	free(selector->cookies);
	counter_totals_release(&selector->totals);
	buffer_release(&selector->changed);
}

static bool keeps_sample(struct selector *selector, struct record *rec)
{
	bool keeps = sample_matches(selector, rec);

	if (!(rec->event->sample_type & SAMPLE_READ))
		return keeps;
	selector->changed.size = 0;
	buffer_put(&selector->changed, rec->data, rec->size);
	counters_rebase(&selector->totals, rec, keeps ? selector->changed.data : NULL);
	rec->data = selector->changed.data;
	return keeps;
}

static bool is_needed(const struct selector *selector, pid_t pid, u64 time)
{
	const struct pid_history *process = history_find(&selector->capture->history, pid);

	return process && process->is_needed && time <= process->needed_until;
}

/* Such records start with the pid of the process that they describe. */
static bool describes_a_process(const struct record *rec)
{
	return (record_is_mmap(rec) && record_cpumode(rec) != CPUMODE_KERNEL) ||
	       record_is_task(rec) || rec->type == RECORD_NAMESPACES;
}

bool selector_keeps(struct selector *selector, struct record *rec)
{
	struct cursor body = record_body(rec);
	struct sample_id id;

	if (!rec->event)
		return true;
	if (rec->type == RECORD_SAMPLE)
		return keeps_sample(selector, rec);
	if (describes_a_process(rec))
		return record_is_from_guest(rec) ||
		       is_needed(selector, (pid_t)cursor_u32(&body), rec->time);
	if (rec->type == RECORD_CALLCHAIN_DEFERRED) {
		size_t bit = cookie_bit(cursor_u64(&body));

		return selector->cookies[bit / 8] >> bit % 8 & 1;
	}

	id = sample_id_decode(rec);
	if (record_is_switch(rec))
		return sample_id_matches(selector, rec) && is_needed(selector, id.pid, id.time);
	if (rec->type == RECORD_LOST || rec->type == RECORD_THROTTLE ||
	    rec->type == RECORD_UNTHROTTLE)
		return time_and_cpu_match(selector->criteria, &id);
	return true;
}
