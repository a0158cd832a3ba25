#include "waits.h"

#include "base/diag.h"
#include "base/text.h"
#include "events.h"
#include "format/records/task.h"
#include "session/stack.h"

#define MISC_SWITCH_OUT_PREEMPT (1 << 14)

/* In sched_switch, a thread that was preempted has none of these bits in its state. */
#define BLOCKED_STATES 0xff

#define ADVICE "record with -g -e context-switches -c 1 --switch-events"

enum event_role {
	ROLE_OTHER,
	ROLE_STATED_TIME,
	ROLE_SCHED_SWITCH,
	ROLE_CONTEXT_SWITCH,
};

struct waiting_thread {
	u64 key;
	u64 since;	/* The time at which the thread left its CPU, or 0 while it runs. */
	u32 since_type; /* The type of the record that gave `since`. */
	bool is_blocked;
	struct stack *stack; /* The stack of the thread's last sample, or NULL. */

	/* A deferred call chain comes after the wait, whose time is held until then. */
	bool awaits_stack;
	u64 held_time;
	UT_hash_handle hh;
};

/* Finds a field in the text that describes sched_switch, or else returns `usual`. */
static struct raw_field find_field(const struct header *header, const char *name,
				   struct raw_field usual)
{
	static const char title[] = "name: sched_switch\n";
	const struct buffer *data = header->features[FEATURE_TRACING_DATA];
	const u8 *at =
		data && data->size ? memmem(data->data, data->size, title, strlen(title)) : NULL;
	auto_free char *format =
		at ? allocated(strndup((const char *)at, data->data + data->size - at)) : NULL;
	auto_free char *field = xasprintf(" %s;\toffset:", name);
	char *offset = format ? strstr(format, field) : NULL, *size;

	if (!offset || !(size = strstr(offset, "size:")))
		return usual;
	return (struct raw_field){ strtoul(offset + strlen(field), NULL, 10),
				   strtoul(size + strlen("size:"), NULL, 10) };
}

static enum event_role role_by_name(const char *name)
{
	if (!strcmp(name, "offcpu-time"))
		return ROLE_STATED_TIME;
	if (starts_with(name, "sched:sched_switch"))
		return ROLE_SCHED_SWITCH;
	return !strcmp(name, "context-switches") || !strcmp(name, "cs") ? ROLE_CONTEXT_SWITCH :
									  ROLE_OTHER;
}

static void look_at_events(struct capture *capture)
{
	const struct header *header = &capture->reader.header;
	const char *name = intern(capture->profile->strings, "off-cpu");
	struct waits *waits = &capture->waits;

	waits->event = capture_findnew_event(capture, &(struct event_slot){ name, name }, 0);
	waits->roles = xresize(waits->roles, header->nr_events, sizeof(*waits->roles));
	for (; waits->nr_roles < header->nr_events; waits->nr_roles++) {
		const enum event_role role = role_by_name(
			capture_slot(capture, header->events[waits->nr_roles])->bare_name);

		waits->roles[waits->nr_roles] = role;
		waits->has_stated_times |= role == ROLE_STATED_TIME;
		waits->has_switch_stacks |= role >= ROLE_SCHED_SWITCH;
	}
	waits->prev_state = find_field(header, "prev_state", (struct raw_field){ 32, 8 });
	waits->next_pid = find_field(header, "next_pid", (struct raw_field){ 56, 4 });
}

static enum event_role role_of(struct capture *capture, const struct event *event)
{
	if (unlikely(event->index >= capture->waits.nr_roles))
		look_at_events(capture);
	return capture->waits.roles[event->index];
}

static struct waiting_thread *thread_of(struct capture *capture, const struct record *rec,
					pid_t tid)
{
	const u64 key =
		deferred_thread_key(header_origin(&capture->reader.header, rec).machine, tid);

	return HASH_FINDNEW(capture->waits.threads, key, &key, sizeof(key));
}

static void switch_out(struct capture *capture, const struct record *rec, pid_t tid,
		       bool is_blocked)
{
	struct waiting_thread *thread = thread_of(capture, rec, tid);

	/* A sched_switch sample and a SWITCH record may both tell of one switch. */
	if (tid <= 0 || (thread->since && thread->since_type != rec->type))
		return;
	capture->waits.nr_switches++;
	capture->waits.nr_unended += thread->since != 0;
	thread->since = rec->time;
	thread->since_type = rec->type;
	thread->is_blocked = is_blocked;
}

static struct stack *empty_stack(struct capture *capture, const struct record *rec, pid_t tid)
{
	struct sample_id id = sample_id_decode(rec);
	struct resolved_sample sample;

	id.tid = tid;
	stack_find_thread(&capture->session, rec, &id, &sample);
	return capture_find_stack(capture, capture->waits.event, &sample);
}

static void switch_in(struct capture *capture, const struct record *rec, pid_t tid)
{
	struct waiting_thread *thread = thread_of(capture, rec, tid);
	const u64 since = thread->since;

	thread->since = 0;
	if (!since || !thread->is_blocked || rec->time <= since)
		return;
	if (thread->awaits_stack) {
		thread->held_time += rec->time - since;
		return;
	}
	capture_add_weight(capture, capture->waits.event,
			   thread->stack ? thread->stack : empty_stack(capture, rec, tid),
			   rec->time - since, rec->time);
	if (!capture->waits.event->first_time || since < capture->waits.event->first_time)
		capture->waits.event->first_time = since;
}

static bool read_field(struct span raw, struct raw_field field, bool swap, u64 *value)
{
	if ((field.size != 4 && field.size != 8) || (u64)field.offset + field.size > raw.size)
		return false;
	*value = field.size == 4 ? load_u32(raw.data + field.offset, swap) :
				   load_u64(raw.data + field.offset, swap);
	return true;
}

static void take_sched_switch(struct capture *capture, const struct record *rec, pid_t tid)
{
	const struct waits *waits = &capture->waits;
	struct span fields[NR_SAMPLE_FIELDS];
	struct error *err = sample_fields(rec, FIELD_RAW, fields);
	u64 state, next;

	if (err) {
		session_note_malformed(&capture->session, err);
	} else if (read_field(fields[FIELD_RAW], waits->prev_state, rec->swap, &state) &&
		   read_field(fields[FIELD_RAW], waits->next_pid, rec->swap, &next)) {
		switch_out(capture, rec, tid, state & BLOCKED_STATES);
		switch_in(capture, rec, (pid_t)next);
	}
}

/* A new thread must not inherit the wait of an earlier thread with its tid. */
static void forget_thread(struct capture *capture, const struct record *rec)
{
	struct waiting_thread *thread;
	struct task task;
	auto_error struct error *err = task_decode(rec, &task);

	/* The session decodes the record too, and reports it if it is malformed. */
	if (err)
		return;
	thread = thread_of(capture, rec, task.tid);
	HASH_DEL(capture->waits.threads, thread);
	free(thread);
}

struct error *waits_take_record(void *state, const struct record *rec)
{
	struct capture *capture = state;
	const enum event_role role = rec->event ? role_of(capture, rec->event) : ROLE_OTHER;
	pid_t tid;

	if (!rec->event || capture->waits.has_stated_times)
		return NULL;
	tid = sample_id_decode(rec).tid;
	if (rec->type == RECORD_FORK || rec->type == RECORD_EXIT) {
		forget_thread(capture, rec);
	} else if (record_is_switch(rec) && (rec->misc & MISC_SWITCH_OUT)) {
		switch_out(capture, rec, tid, !(rec->misc & MISC_SWITCH_OUT_PREEMPT));
	} else if (record_is_switch(rec)) {
		switch_in(capture, rec, tid);
	} else if (rec->type == RECORD_SAMPLE && role != ROLE_OTHER) {
		if (role == ROLE_SCHED_SWITCH)
			take_sched_switch(capture, rec, tid);
		thread_of(capture, rec, tid)->awaits_stack = true;
	}
	return NULL;
}

struct error *waits_take_sample(void *state, const struct resolved_sample *sample)
{
	struct capture *capture = state;
	const enum event_role role = role_of(capture, sample->event);
	struct waits *waits = &capture->waits;
	struct waiting_thread *thread;

	if (role == ROLE_STATED_TIME)
		capture_add_weight(capture, waits->event,
				   capture_find_stack(capture, waits->event, sample),
				   sample->period, sample->rec->time);
	if (waits->has_stated_times || sample->tid <= 0 ||
	    (waits->has_switch_stacks && role == ROLE_OTHER))
		return NULL;
	thread = thread_of(capture, sample->rec, sample->tid);
	thread->stack = capture_find_stack(capture, waits->event, sample);
	if (thread->held_time)
		capture_add_weight(capture, waits->event, thread->stack, thread->held_time,
				   sample->rec->time);
	thread->held_time = 0;
	thread->awaits_stack = false;
	return NULL;
}

void waits_finish(struct capture *capture)
{
	const char *name = capture->reader.input.name;
	struct waits *waits = &capture->waits;

	if (!waits->has_stated_times && !waits->nr_switches)
		diag_unresolved(name, "it does not say when threads were off the CPU; " ADVICE);
	else if (waits->nr_unended > waits->nr_switches / 100)
		diag_unresolved(name,
				"%" PRIu64 " of %" PRIu64 " waits have no recorded end, and are "
				"left out; record with --switch-events",
				waits->nr_unended, waits->nr_switches);
	else if (!waits->has_stated_times && !waits->has_switch_stacks)
		diag_unresolved(name, "no stack was sampled at the switches, so each wait has the "
				      "stack of its thread's last sample; " ADVICE);
	HASH_RELEASE(waits->threads, free);
	free(waits->roles);
}
