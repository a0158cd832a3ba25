/*
 * SAMPLE records, and the sample id that ends every other kernel record.
 * Both are laid out by rec->event, which must not be NULL.
 */
#pragma once

#include "format/event.h"
#include "format/record.h"

/* u64 from, to, flags */
#define BRANCH_ENTRY_SIZE 24

/* The fixed fields. An absent pid, tid or cpu is -1, anything else 0. */
struct sample_id {
	pid_t pid, tid;
	s32 cpu;
	u64 time, id, stream_id;
	u64 ip, addr, period; /* SAMPLE only */
};

/* The fields that follow the fixed ones, in their order in a record. */
enum sample_field {
	FIELD_READ,
	FIELD_CALLCHAIN,
	FIELD_RAW,
	FIELD_BRANCH_STACK,
	FIELD_REGS_USER,
	FIELD_STACK_USER,
	FIELD_WEIGHT,
	FIELD_DATA_SRC,
	FIELD_TRANSACTION,
	FIELD_REGS_INTR,
	FIELD_PHYS_ADDR,
	FIELD_CGROUP,
	FIELD_DATA_PAGE_SIZE,
	FIELD_CODE_PAGE_SIZE,
	FIELD_AUX,
	NR_SAMPLE_FIELDS,
};

/* The fixed fields of any kernel record. The reader has checked that they are there. */
static inline struct sample_id sample_id_decode(const struct record *rec)
{
	bool is_sample = rec->type == RECORD_SAMPLE, swap = rec->swap;
	const struct field_offsets *at = is_sample ? &rec->event->sample : &rec->event->trailer;
	const u8 *origin = is_sample ? rec->data : rec->data + rec->own_size;
	ptrdiff_t step = is_sample ? 1 : -1;

	return (struct sample_id){
		.pid = at->tid ? (pid_t)load_u32(origin + step * at->tid, swap) : -1,
		.tid = at->tid ? (pid_t)load_u32(origin + step * at->tid + 4, swap) : -1,
		.cpu = at->cpu ? (s32)load_u32(origin + step * at->cpu, swap) : -1,
		.time = at->time ? load_u64(origin + step * at->time, swap) : 0,
		.id = id_offset(at) ? load_u64(origin + step * id_offset(at), swap) : 0,
		.stream_id = at->stream_id ? load_u64(origin + step * at->stream_id, swap) : 0,
		.ip = at->ip ? load_u64(origin + at->ip, swap) : 0,
		.addr = at->addr ? load_u64(origin + at->addr, swap) : 0,
		.period = at->period ? load_u64(origin + at->period, swap) : 0,
	};
}

/* False if records of its kind are not stamped, so that only their place tells their time. */
static inline bool record_has_time_field(const struct record *rec)
{
	return rec->event &&
	       (rec->type == RECORD_SAMPLE ? rec->event->sample.time : rec->event->trailer.time);
}

/* Puts the sample id that ends a record of `event`. */
void sample_id_put(const struct event *event, const struct sample_id *id, struct buffer *out);

/*
 * Finds a SAMPLE's fields up to and including `last`. Each span holds the
 * field's values without the counts around them, and is empty if not sampled.
 */
must_check struct error *sample_fields(const struct record *rec, enum sample_field last,
				       struct span *fields);

/* Where the counters of a SAMPLE or a READ record are, in bytes from its start. */
struct counters {
	size_t count, stride;
	size_t first_value, first_id; /* the id's is 0 if they have none */
};

/* None, if the record has none or is malformed. */
struct counters record_counters(const struct record *rec);
