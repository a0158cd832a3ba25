/* Samples are too many for the field editor. Only what SAFE_SAMPLE_FIELDS lists is written. */
#include "redactor.h"

/* The commonest samples have fields at fixed offsets, a call chain and nothing else. */
#define PLAIN_FIELDS                                                                               \
	(SAMPLE_IDENTIFIER | SAMPLE_IP | SAMPLE_TID | SAMPLE_TIME | SAMPLE_ID | SAMPLE_STREAM_ID | \
	 SAMPLE_CPU | SAMPLE_PERIOD | SAMPLE_CALLCHAIN)

/* Returns the sample's own address as moved, and counts the sample for its place. */
static inline u64 move_ip(struct redactor *r, const struct record *rec, u64 ip)
{
	const struct moved_address *entry =
		addresses_move(&r->addresses, ip, addresses_tag(&r->addresses, rec));

	entry->place->nr_samples++;
	return entry->moved;
}

/* Returns true if the sample is in our byte order, and plain fields fill it exactly. */
static inline bool is_plain(const struct record *rec)
{
	const u64 type = rec->event->sample_type;
	const size_t fixed = rec->event->sample.size, rest = rec->size - fixed;

	if (rec->swap || (type & ~(u64)PLAIN_FIELDS))
		return false;
	if (!(type & SAMPLE_CALLCHAIN))
		return !rest;
	return rest && rest % sizeof(u64) == 0 &&
	       load_u64(rec->data + fixed, false) == rest / sizeof(u64) - 1;
}

static void put_plain(struct redactor *r, const struct record *rec, u64 time, struct buffer *out)
{
	const struct field_offsets *at = &rec->event->sample;
	const size_t head = MIN(at->size + sizeof(u64), rec->size);
	const u8 *data = rec->data;
	u8 *copy = buffer_extend(out, rec->size);

	for (size_t i = 0; i < head; i += sizeof(u64))
		memcpy(copy + i, data + i, sizeof(u64));
	addresses_enter(&r->addresses, rec, at->tid ? (pid_t)load_u32(data + at->tid, false) : -1);
	if (at->ip)
		store_u64(copy + at->ip, move_ip(r, rec, load_u64(data + at->ip, false)), false);
	if (at->time)
		store_u64(copy + at->time, time ? time : load_u64(data + at->time, false), false);
	if (at->cpu)
		store_u32(copy + at->cpu + sizeof(u32), 0, false);
	addresses_move_chain(&r->addresses, rec, addresses_tag(&r->addresses, rec),
			     (struct span){ data + head, rec->size - head }, copy + head, false);
}

static struct span move_branches(struct redactor *r, const struct record *rec, struct span branches)
{
	const u64 tag = addresses_tag(&r->addresses, rec);

	r->branches.size = 0;
	for (size_t i = 0; i < branches.size / BRANCH_ENTRY_SIZE; i++) {
		const struct branch branch = branch_at(branches, i, rec->swap);

		buffer_put_u64(&r->branches,
			       addresses_move(&r->addresses, branch.from, tag)->moved);
		buffer_put_u64(&r->branches, addresses_move(&r->addresses, branch.to, tag)->moved);
		buffer_put_u64(&r->branches, branch.flags);
	}
	return buffer_span(&r->branches);
}

/*
 * Makes the new RAW field. An off-CPU sample's has the new values (off_cpu.h). A tracepoint's has
 * only the tracepoint's id, without which perf report crashes. Any other is empty.
 */
static struct span make_raw(struct redactor *r, const struct record *rec, const struct sample *s)
{
	struct buffer *raw = &r->raw;

	raw->size = 0;
	if (event_is_tracepoint(rec->event)) {
		buffer_put_u16(raw, attr_get(&rec->event->attr, ATTR_CONFIG));
		buffer_put_zeros(raw, sizeof(u16));
		return buffer_span(raw);
	}
	if (rec->event->has_off_cpu_raw) {
		buffer_put(raw, s->fields[FIELD_RAW].data, sizeof(u64)); /* The pid and the tid. */
		buffer_put_u64(raw, s->id.period);
		buffer_put_u64(raw, r->chain.size / sizeof(u64));
		buffer_put(raw, r->chain.data, r->chain.size);
		buffer_put(raw, s->fields[FIELD_CGROUP].data, sizeof(u64));
	}
	buffer_put_zeros(raw, sizeof(u32)); /* With its u32 size, the field fills whole words. */
	return buffer_span(raw);
}

static void count_removals(struct removals *removals, const struct record *rec,
			   const struct sample *s)
{
	const struct span *fields = s->fields;
	u64 *counts = removals->counts;

	counts[REMOVED_STACK_COPIES] += !!fields[FIELD_STACK_USER].size;
	counts[REMOVED_REGISTERS] += fields[FIELD_REGS_USER].size || fields[FIELD_REGS_INTR].size;
	counts[REMOVED_RAW_DATA] += fields[FIELD_RAW].size && !rec->event->has_off_cpu_raw;
	counts[REMOVED_AUX_DATA] += !!fields[FIELD_AUX].size;
	counts[REMOVED_DATA_ADDRESSES] += s->id.addr || fields[FIELD_PHYS_ADDR].size;
	if (s->tail.size)
		removals_add_unknown(removals, "fields at the end of SAMPLE");
}

must_check static __attribute__((noinline)) struct error *put_parsed(struct redactor *r,
								     const struct record *rec,
								     const struct event *event,
								     struct buffer *out)
{
	struct span *fields;
	u8 cgroup[sizeof(u64)];
	struct sample s;
	struct error *err = sample_parse(rec, &s);

	if (err)
		return err;
	fields = s.fields;
	count_removals(&r->removals, rec, &s);
	addresses_enter(&r->addresses, rec, s.id.pid);
	s.id.ip = move_ip(r, rec, s.id.ip);
	s.id.time = redact_time(r, s.id.time);
	s.id.addr = s.cpu_reserved = s.tail.size = 0;

	r->chain.size = 0;
	addresses_move_chain(&r->addresses, rec, addresses_tag(&r->addresses, rec),
			     fields[FIELD_CALLCHAIN],
			     buffer_extend(&r->chain, fields[FIELD_CALLCHAIN].size), rec->swap);
	fields[FIELD_CALLCHAIN] = buffer_span(&r->chain);
	fields[FIELD_BRANCH_STACK] = move_branches(r, rec, fields[FIELD_BRANCH_STACK]);
	if (fields[FIELD_CGROUP].size) {
		const u64 id = load_u64(fields[FIELD_CGROUP].data, rec->swap);

		store_u64(cgroup, stand_in_for_id(&r->stand_ins, id), rec->swap);
		fields[FIELD_CGROUP].data = cgroup;
	}
	fields[FIELD_RAW] = make_raw(r, rec, &s);
	return sample_put(&s, event, out) ? NULL : record_error(rec, "it outgrows its record");
}

struct error *redact_sample(struct redactor *r, const struct record *rec, struct record *redacted,
			    struct buffer *out)
{
	const size_t start = out->size;
	struct error *err = NULL;

	redacted->time = redact_time(r, rec->time);
	if (likely(is_plain(rec)))
		put_plain(r, rec, redacted->time, out);
	else
		err = put_parsed(r, rec, redacted->event, out);
	redacted->size = redacted->own_size = out->size - start;
	return err;
}
