/*
 * SAMPLE records, and the sample id that ends every other kernel record.
 * Both are laid out by rec->event, which must not be NULL.
 */
#pragma once

#include "format/off_cpu.h"
#include "format/record.h"

/* A branch is three words: from, to and flags. */
#define BRANCH_ENTRY_SIZE 24

struct branch {
	u64 from, to, flags;
};

static inline struct branch branch_at(struct span branches, size_t index, bool swap)
{
	const u8 *at = branches.data + index * BRANCH_ENTRY_SIZE;

	return (struct branch){ load_u64(at, swap), load_u64(at + 8, swap),
				load_u64(at + 16, swap) };
}

/* The fields at fixed offsets. An absent pid, tid or cpu is -1; any other absent field is 0. */
struct sample_id {
	pid_t pid, tid;
	s32 cpu;
	u64 time, id, stream_id;
	u64 ip, addr, period; /* Only a SAMPLE has these three fields. */
};

/* The fields of a SAMPLE that follow those at fixed offsets, in their stored order. */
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

/* This bit of the register ABI says that vector and predicate registers follow. */
#define REGS_ABI_SIMD 4

/* Steps over the vector and predicate registers, and returns them with their counts. */
struct span take_simd_registers(struct cursor *c);

struct sample_regs {
	u64 abi; /* The ABI is 0 if the kernel had no registers to copy. */
	struct span simd;
};

/* A whole SAMPLE. Its spans are in the capture's byte order, and point into the record. */
struct sample {
	u16 misc;
	struct sample_id id;
	u32 cpu_reserved;
	struct span fields[NR_SAMPLE_FIELDS]; /* The values, as sample_fields() gives them. */
	u64 branch_hw_index;
	struct span branch_counters; /* One word for each branch. */
	struct sample_regs user_regs, intr_regs;
	size_t stack_offset;	  /* The offset of the user stack's size in the record. */
	struct span stack_unused; /* The part of the stack's slot that the kernel did not fill. */
	struct span tail;	  /* Fields of later kernels. */
};

/* Decodes the fixed fields of any kernel record. The reader has checked that they are there. */
static inline struct sample_id sample_id_as_stored(const struct record *rec)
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

/* Returns the fixed fields as perf takes them, which for an off-CPU sample is from RAW. */
static inline struct sample_id sample_id_decode(const struct record *rec)
{
	struct sample_id id = sample_id_as_stored(rec);
	struct off_cpu_sample sample;

	/*
	 * No call takes the address of `id`, so the compiler loads only the fields that are
	 * used.
	 */
	if (unlikely(rec->event->has_off_cpu_raw) && rec->type == RECORD_SAMPLE &&
	    off_cpu_decode(rec, &sample)) {
		id.pid = sample.pid;
		id.tid = sample.tid;
		id.ip = sample.ip;
		id.period = sample.period;
	}
	return id;
}

/* Returns true if the record's layout includes a timestamp. */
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
 * The call chain and the cgroup of an off-CPU sample lie inside its RAW field.
 */
must_check struct error *sample_fields(const struct record *rec, enum sample_field last,
				       struct span *fields);

/*
 * Finds a SAMPLE's call chain as sample_fields() does, but with no call if it is the first
 * field.
 */
must_check static inline struct error *sample_callchain(const struct record *rec,
							struct span *chain)
{
	const struct event *event = rec->event;
	struct cursor c = cursor_over(rec->data + event->sample.size,
				      rec->own_size - event->sample.size, rec->swap);
	struct span fields[FIELD_CALLCHAIN + 1];
	struct error *err;

	*chain = (struct span){ 0 };
	if (likely(!(event->sample_type & SAMPLE_READ) && !event->has_off_cpu_raw)) {
		if (event->sample_type & SAMPLE_CALLCHAIN)
			*chain = cursor_array(&c, cursor_u64(&c), sizeof(u64));
		if (likely(!c.overrun))
			return NULL;
	}
	if (!(err = sample_fields(rec, FIELD_CALLCHAIN, fields)))
		*chain = fields[FIELD_CALLCHAIN];
	return err;
}

/* Returns a SAMPLE's RAW field, which is empty if it is absent or the record is malformed. */
struct span sample_raw(const struct record *rec);

must_check struct error *sample_parse(const struct record *rec, struct sample *sample);

/*
 * Puts a SAMPLE with the fields that `event` samples, so an event that samples less drops fields.
 * Counts follow from the sizes of the spans. Puts nothing and returns false if it is too large.
 */
bool sample_put(const struct sample *sample, const struct event *event, struct buffer *out);

/* The offsets of the counters' fields in a SAMPLE or READ record. An absent field has 0. */
struct counters {
	size_t count, stride;
	size_t first_value, first_id, first_lost;
	size_t time_enabled, time_running;
};

/* Finds the record's counters. Their count is 0 if the record is malformed. */
struct counters record_counters(const struct record *rec);
