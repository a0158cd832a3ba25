#include "session/stack.h"

#include "format/callchain.h"
#include "machine/thread.h"

/* When the host samples a guest's user space, it cannot tell which process ran there. */
#define UNKNOWN_PID (-2)

void stack_find_thread(struct session *session, const struct record *rec,
		       const struct sample_id *id, struct resolved_sample *sample)
{
	sample->rec = rec;
	sample->event = rec->event;
	sample->period = rec->event ? sample_period(rec, id) : 0;
	sample->pid = id->pid;
	sample->tid = id->tid;
	sample->machine = machines_for_record(&session->machines, session->header, rec);
	sample->guest = NULL;
	if (unlikely(record_is_from_guest(rec)) && !header_origin(session->header, rec).machine) {
		sample->guest = sample->machine;
		sample->machine = session->machines.host;
	}
	sample->comm = comm_or_tid(thread_comm(sample->machine, id->tid), id->tid,
				   &session->dsos->strings);
	sample->frames = NULL;
	sample->nr_frames = 0;
}

static void look_up(struct cached_frame *entry, const struct machine *machine, pid_t pid)
{
	const struct process *process = machine_find(machine, pid);
	const struct mapping *mapping = process ? maps_find(process->maps, entry->ip) : NULL;
	const struct binary *binary;

	entry->object = mapping ? mapping->object : NULL;
	entry->offset = entry->object ? entry->ip - mapping->start : 0;
	binary = entry->object ? entry->object->binary : NULL;
	if (binary && binary->name.kind == BINARY_PROGRAM)
		entry->offset += mapping->pgoff;
}

static inline void find_frame(struct session *session, const struct resolved_sample *sample, u64 ip,
			      bool in_kernel, bool is_caller, struct frame *frame)
{
	const struct machine *machine = sample->guest ? sample->guest : sample->machine;
	const pid_t pid = in_kernel ? KERNEL_PID : sample->guest ? UNKNOWN_PID : sample->pid;
	const u64 space = (u64)machine->pid << 32 | (u32)pid;
	struct cached_frame *entry = &session->frame_cache[hash_slot(ip + space, FRAME_CACHE_BITS)];

	if (unlikely(entry->ip != ip || entry->address_space != space ||
		     entry->generation != session->frame_generation)) {
		*entry = (struct cached_frame){ ip, space, session->frame_generation };
		look_up(entry, machine, pid);
	}
	frame->object = entry->object;
	frame->ip = ip;
	frame->offset = entry->offset;
	frame->is_caller = is_caller;
}

struct frame stack_find_ip(struct session *session, const struct resolved_sample *sample, u64 ip)
{
	struct frame frame;

	find_frame(session, sample, ip, cpumode_is_kernel(record_cpumode(sample->rec)), false,
		   &frame);
	return frame;
}

static struct frame *room_for_frames(struct session *session, struct resolved_sample *sample,
				     size_t count)
{
	struct frame *frames = (void *)buffer_reserve(&session->frames, count * sizeof(*frames));

	sample->frames = frames;
	return frames;
}

void stack_set_frames(struct session *session, struct resolved_sample *sample, u64 ip,
		      const struct span *fields)
{
	const struct record *rec = sample->rec;
	const struct span chain = fields[FIELD_CALLCHAIN];
	/* With --call-graph lbr, the branch stack holds the user's callers. */
	struct span calls = event_has_branch_callstack(rec->event) ? fields[FIELD_BRANCH_STACK] :
								     (struct span){ 0 };
	struct frame *frames = room_for_frames(
		session, sample, 1 + chain.size / sizeof(u64) + calls.size / BRANCH_ENTRY_SIZE);
	struct callchain_cursor c;
	size_t count = 0;
	u64 cookie;

	callchain_begin(&c, chain, rec->swap, cpumode_is_kernel(record_cpumode(rec)));
	while (callchain_next(&c)) {
		find_frame(session, sample, c.ip, c.in_kernel, c.is_caller, &frames[count++]);
		if (unlikely(calls.size) && !c.in_kernel)
			break;
	}
	if (unlikely(callchain_is_deferred(chain, rec->swap, &cookie)))
		calls.size = 0;
	else if (!count && rec->event->sample.ip)
		find_frame(session, sample, ip, c.in_kernel, false, &frames[count++]);
	/* A branch starts at the call instruction itself, not at a return address. */
	for (size_t at = 0; at < calls.size; at += BRANCH_ENTRY_SIZE)
		find_frame(session, sample, load_u64(calls.data + at, rec->swap), false, false,
			   &frames[count++]);
	sample->nr_frames = count;
}

/* Adds `chain` to the sample's frames, which must lie outside session->frames until now. */
static void append_user_frames(struct session *session, struct resolved_sample *sample,
			       struct span chain)
{
	const struct frame *inner = sample->frames;
	struct frame *frames =
		room_for_frames(session, sample, sample->nr_frames + chain.size / sizeof(u64));
	struct callchain_cursor c;

	if (sample->nr_frames)
		memcpy(frames, inner, sample->nr_frames * sizeof(*frames));
	for (callchain_begin(&c, chain, session->header->swap, false); callchain_next(&c);)
		find_frame(session, sample, c.ip, c.in_kernel, c.is_caller,
			   &frames[sample->nr_frames++]);
}

void stack_set_user_frames(struct session *session, struct resolved_sample *sample,
			   struct span chain)
{
	sample->nr_frames = 0;
	append_user_frames(session, sample, chain);
}

/*
 * A sample that waits for its deferred call chain. Its thread's name and its kernel frames
 * are resolved already, since an exec or an unloaded BPF program may change them meanwhile.
 */
struct waiting_sample {
	struct resolved_sample sample;
	struct record rec;
	struct frame frames[]; /* The record's bytes follow the frames. */
};

must_check static struct error *wait_for_chain(struct session *session,
					       const struct resolved_sample *sample, u64 cookie)
{
	struct buffer *waiting = &session->waiting_sample;

	waiting->size = 0;
	buffer_put(waiting, &(struct waiting_sample){ *sample, *sample->rec },
		   sizeof(struct waiting_sample));
	buffer_put(waiting, sample->frames, sample->nr_frames * sizeof(struct frame));
	buffer_put(waiting, sample->rec->data, sample->rec->size);
	return deferred_add_sample(&session->deferred,
				   deferred_thread_key(sample->machine->pid, sample->tid), cookie,
				   buffer_span(waiting));
}

struct error *stack_join(void *context, struct span bytes, struct span user_frames)
{
	const struct waiting_sample *waiting = (const void *)bytes.data;
	struct resolved_sample sample = waiting->sample;
	struct record rec = waiting->rec;
	struct session *session = context;

	rec.data = (const u8 *)&waiting->frames[sample.nr_frames];
	sample.rec = &rec;
	sample.frames = waiting->frames;
	append_user_frames(session, &sample, user_frames);
	return session->hooks.sample(session->state, &sample);
}

must_check static struct error *deliver_sample(struct session *session,
					       struct resolved_sample *sample, u64 ip,
					       const struct span *fields)
{
	u64 cookie;

	stack_set_frames(session, sample, ip, fields);
	if (unlikely(callchain_is_deferred(fields[FIELD_CALLCHAIN], sample->rec->swap, &cookie)))
		return wait_for_chain(session, sample, cookie);
	return session->hooks.sample(session->state, sample);
}

struct error *stack_take_sample(struct session *session, const struct record *rec)
{
	const u64 type = rec->event->sample_type;
	const struct counters group =
		type & SAMPLE_READ ? record_counters(rec) : (struct counters){ 0 };
	const struct sample_id id = sample_id_decode(rec);
	struct span fields[NR_SAMPLE_FIELDS];
	struct resolved_sample sample;
	struct error *err = sample_fields(
		rec, type & SAMPLE_BRANCH_STACK ? FIELD_BRANCH_STACK : FIELD_CALLCHAIN, fields);

	if (unlikely(err)) {
		session_note_malformed(session, err);
		return NULL;
	}
	stack_find_thread(session, rec, &id, &sample);
	if (likely(!group.first_id))
		return deliver_sample(session, &sample, id.ip, fields);
	for (size_t i = 0; !err && i < group.count; i++) {
		u64 member;

		sample.period = counter_advance(&session->counters, rec, &group, i, &member);
		if (sample.period && (sample.event = header_find_event(session->header, member)))
			err = deliver_sample(session, &sample, id.ip, fields);
	}
	return err;
}

struct error *stack_take_chain(struct session *session, const struct record *rec)
{
	const struct sample_id id = sample_id_decode(rec);
	struct resolved_sample source;
	struct span chain;
	u64 cookie;
	struct error *err = deferred_callchain(rec, &cookie, &chain);

	if (err) {
		session_note_malformed(session, err);
		return NULL;
	}
	stack_find_thread(session, rec, &id, &source);
	return deferred_add_chain(&session->deferred,
				  deferred_thread_key(source.machine->pid, id.tid), cookie, chain);
}
