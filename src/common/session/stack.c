#include "session/stack.h"

#include "format/callchain.h"
#include "machine/thread.h"
#include "session/user_stack.h"

/* When the host samples a guest's user space, it cannot tell which process ran there. */
#define UNKNOWN_PID (-2)

/* So many neighbouring addresses share an entry of the cache. A JIT's mappings can be as small. */
#define CACHED_STRETCH 1024

/* Most mappings and gaps are far larger, so the entry last used in this much is tried first. */
#define RECENT_STRETCH (128 * KIB)

static const char *comm_of_unnamed(struct session *session, pid_t tid)
{
	if (!session->last_unnamed.comm || session->last_unnamed.tid != tid) {
		session->last_unnamed.tid = tid;
		session->last_unnamed.comm =
			intern(&session->dsos->strings, unnamed_comm(tid).text);
	}
	return session->last_unnamed.comm;
}

/* This is inlined so that a caller decodes only those fields of `id` that are used. */
static inline void find_thread(struct session *session, const struct record *rec,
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
	sample->comm = thread_comm(sample->machine, id->tid);
	if (unlikely(!sample->comm))
		sample->comm = comm_of_unnamed(session, id->tid);
	sample->frames = NULL;
	sample->nr_frames = 0;
}

void stack_find_thread(struct session *session, const struct record *rec,
		       const struct sample_id *id, struct resolved_sample *sample)
{
	find_thread(session, rec, id, sample);
}

static __attribute__((noinline)) void look_up(struct session *session, struct cached_mapping *entry,
					      const struct machine *machine, pid_t pid, u64 address)
{
	const struct process *process = machine_find(machine, pid);
	const struct mapping mapping = maps_find_or_gap(process ? process->maps : NULL, address);
	const struct binary *binary;

	entry->object = session_object_of(session, &mapping);
	entry->start = mapping.start;
	entry->size = mapping.end - mapping.start;
	entry->bias = entry->object ? mapping.start : 0;
	binary = entry->object ? entry->object->binary : NULL;
	if (binary && binary->name.kind == BINARY_PROGRAM)
		entry->bias -= mapping.pgoff;
	/* Other mappings may split the kernel's, which also need not start at the same symbol. */
	if (binary && binary->name.kind == BINARY_KERNEL)
		entry->bias = binary->ref_reloc_sym.address;
}

static inline bool entry_covers(const struct session *session, const struct cached_mapping *entry,
				u64 space, u64 address)
{
	return address - entry->start < entry->size && entry->address_space == space &&
	       entry->generation == session->mapping_generation;
}

static inline const struct cached_mapping *
find_entry(struct session *session, const struct machine *machine, pid_t pid, u64 address)
{
	const u64 space = (u64)machine->pid << 32 | (u32)pid;
	struct cached_mapping **recent = &session->recent_mappings[hash_slot(
		address / RECENT_STRETCH + (space << 16), RECENT_MAPPING_BITS)];
	struct cached_mapping *entry = *recent;

	if (!entry_covers(session, entry, space, address)) {
		entry = &session->mapping_cache[hash_slot(address / CACHED_STRETCH + (space << 16),
							  MAPPING_CACHE_BITS)];
		if (unlikely(!entry_covers(session, entry, space, address))) {
			entry->address_space = space;
			entry->generation = session->mapping_generation;
			look_up(session, entry, machine, pid, address);
		}
		*recent = entry;
	}
	return entry;
}

static inline void find_in_process(struct session *session, const struct machine *machine,
				   pid_t pid, u64 ip, bool is_caller, struct frame *frame)
{
	/* A call may be the last instruction of its mapping, so its return address is not used. */
	const struct cached_mapping *entry = find_entry(session, machine, pid, ip - is_caller);

	*frame = (struct frame){ entry->object, ip, ip - entry->bias, is_caller };
}

static inline void find_frame(struct session *session, const struct resolved_sample *sample, u64 ip,
			      bool in_kernel, bool is_caller, struct frame *frame)
{
	const struct machine *machine = sample->guest ? sample->guest : sample->machine;
	const pid_t pid = in_kernel ? KERNEL_PID : sample->guest ? UNKNOWN_PID : sample->pid;

	find_in_process(session, machine, pid, ip, is_caller, frame);
}

struct frame stack_find_user_ip(struct session *session, const struct resolved_sample *sample,
				u64 ip)
{
	struct frame frame;

	find_in_process(session, sample->machine, sample->pid, ip, false, &frame);
	return frame;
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

/* Replaces the user frames, which start at index `first`, with those of the stack's copy. */
static void unwind_user_frames(struct session *session, struct resolved_sample *sample,
			       const struct sample *parsed, size_t first)
{
	const struct user_stack stack = user_stack_unwind(session, sample, parsed);
	struct frame *frames = room_for_frames(session, sample, first + stack.nr_frames);

	for (size_t i = 0; i < stack.nr_frames; i++)
		find_frame(session, sample, stack.frames[i].ip, false, stack.frames[i].is_caller,
			   &frames[first + i]);
	if (stack.nr_frames)
		sample->nr_frames = first + stack.nr_frames;
}

/* Inserts the link register after the first user frame, unless the chain has it there already. */
static void insert_leaf_caller(struct session *session, struct resolved_sample *sample,
			       const struct sample *parsed, size_t first)
{
	const u64 caller =
		user_stack_leaf_caller(session, sample, parsed, sample->frames[first].ip);
	const size_t nr_outer = sample->nr_frames - first - 1;
	struct frame *at = room_for_frames(session, sample, sample->nr_frames + 1) + first + 1;

	if (!caller || (nr_outer && at->ip == caller))
		return;
	memmove(at + 1, at, nr_outer * sizeof(*at));
	find_frame(session, sample, caller, false, true, at);
	sample->nr_frames++;
}

/* Adds the frames that follow from the sample's user registers. */
static void add_frames_from_registers(struct session *session, struct resolved_sample *sample)
{
	const struct record *rec = sample->rec;
	const bool has_copy = rec->event->sample_type & SAMPLE_STACK_USER;
	struct error *err;
	struct sample parsed;
	size_t nr_user, first;

	if (sample->guest || !session_has_symbols(session) ||
	    (has_copy && !user_stack_can_unwind(session, rec->event)))
		return;
	if ((err = sample_parse(rec, &parsed))) {
		session_note_malformed(session, err);
		return;
	}
	nr_user = callchain_count_user_frames(rec, parsed.fields[FIELD_CALLCHAIN]);
	first = sample->nr_frames - nr_user;
	/* If the chain is empty, the only frame is the sample's ip, which is replaced. */
	if (!nr_user && !callchain_kernel_size(rec, parsed.fields[FIELD_CALLCHAIN]) &&
	    !sample_has_only_kernel_ip(rec))
		first = 0;
	if (has_copy)
		unwind_user_frames(session, sample, &parsed, first);
	else if (nr_user)
		insert_leaf_caller(session, sample, &parsed, first);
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
	/*
	 * These are copied because each frame that is stored would make the loop load them
	 * again.
	 */
	const struct machine *machine = sample->guest ? sample->guest : sample->machine;
	const pid_t pid = sample->guest ? UNKNOWN_PID : sample->pid;
	const struct cached_mapping *entry = session->mapping_cache;
	struct callchain_cursor c;
	size_t count = 0;
	u64 cookie;

	callchain_begin(&c, chain, rec->swap, cpumode_is_kernel(record_cpumode(rec)));
	while (callchain_next(&c)) {
		/* A caller is in the same context as the frame before, and often in its mapping. */
		if (!c.is_caller || c.ip - 1 - entry->start >= entry->size)
			entry = find_entry(session, machine, c.in_kernel ? KERNEL_PID : pid,
					   c.ip - c.is_caller);
		frames[count++] =
			(struct frame){ entry->object, c.ip, c.ip - entry->bias, c.is_caller };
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
	if (unlikely(rec->event->sample_type & (SAMPLE_REGS_USER | SAMPLE_STACK_USER)) &&
	    !calls.size)
		add_frames_from_registers(session, sample);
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
	struct resolved_sample joined = waiting->sample;
	struct record rec = waiting->rec;
	struct session *session = context;

	rec.data = (const u8 *)&waiting->frames[joined.nr_frames];
	joined.rec = &rec;
	joined.frames = waiting->frames;
	append_user_frames(session, &joined, user_frames);
	/* Without the parentheses, cppcheck takes the call for a `struct sample` literal. */
	return (*session->hooks.sample)(session->state, &joined);
}

/*
 * A call chain starts where the interrupt came. A precise event's ip is from a moment before that,
 * and with --user-callchains the chain lacks the kernel's part. perf report goes by the ip.
 */
static void start_at_ip(struct session *session, struct resolved_sample *sample, u64 ip,
			struct span chain)
{
	const bool in_kernel = cpumode_is_kernel(record_cpumode(sample->rec));
	struct frame *frames = room_for_frames(session, sample, sample->nr_frames + 1);
	size_t nr_in_kernel = 0, nr_replaced;
	struct callchain_cursor c;

	callchain_begin(&c, chain, sample->rec->swap, in_kernel);
	while (callchain_next(&c) && c.in_kernel)
		nr_in_kernel++;
	nr_replaced = in_kernel ? MIN(nr_in_kernel, 1) : nr_in_kernel + 1;
	/* The user's frames may still be to come, in a deferred chain. */
	if (nr_replaced > sample->nr_frames)
		return;
	sample->nr_frames -= nr_replaced;
	memmove(frames + 1, frames + nr_replaced, sample->nr_frames++ * sizeof(*frames));
	frames[0] = stack_find_ip(session, sample, ip);
}

must_check static struct error *deliver_sample(struct session *session,
					       struct resolved_sample *sample, u64 ip,
					       const struct span *fields)
{
	u64 cookie;

	stack_set_frames(session, sample, ip, fields);
	if (unlikely(!sample->nr_frames || sample->frames[0].ip != ip) && session->starts_at_ip &&
	    ip && !sample->guest)
		start_at_ip(session, sample, ip, fields[FIELD_CALLCHAIN]);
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
	struct error *err = type & SAMPLE_BRANCH_STACK ?
				    sample_fields(rec, FIELD_BRANCH_STACK, fields) :
				    sample_callchain(rec, &fields[FIELD_CALLCHAIN]);

	if (unlikely(err)) {
		session_note_malformed(session, err);
		return NULL;
	}
	find_thread(session, rec, &id, &sample);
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
