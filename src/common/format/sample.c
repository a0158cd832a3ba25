#include "format/sample.h"

/* Stores each field at its offset from `origin`: forwards if `step` is 1, backwards if -1. */
static inline void store_fixed_fields(u8 *origin, ptrdiff_t step, const struct field_offsets *at,
				      const struct sample_id *id, bool swap)
{
	if (at->tid) {
		store_u32(origin + step * at->tid, id->pid, swap);
		store_u32(origin + step * at->tid + 4, id->tid, swap);
	}
	if (at->time)
		store_u64(origin + step * at->time, id->time, swap);
	if (at->id)
		store_u64(origin + step * at->id, id->id, swap);
	if (at->stream_id)
		store_u64(origin + step * at->stream_id, id->stream_id, swap);
	if (at->cpu)
		store_u32(origin + step * at->cpu, id->cpu, swap);
	if (at->identifier)
		store_u64(origin + step * at->identifier, id->id, swap);
	if (at->ip)
		store_u64(origin + at->ip, id->ip, swap);
	if (at->addr)
		store_u64(origin + at->addr, id->addr, swap);
	if (at->period)
		store_u64(origin + at->period, id->period, swap);
}

void sample_id_put(const struct event *event, const struct sample_id *id, struct buffer *out)
{
	buffer_put_zeros(out, event->trailer.size);
	store_fixed_fields(out->data + out->size, -1, &event->trailer, id, out->swap);
}

static struct span take_words(struct cursor *c, u64 count)
{
	return cursor_array(c, count, sizeof(u64));
}

static size_t times_size(u64 format)
{
	return sizeof(u64) * (!!(format & READ_TIME_ENABLED) + !!(format & READ_TIME_RUNNING));
}

static size_t counter_size(u64 format)
{
	return sizeof(u64) * (1 + !!(format & READ_ID) + !!(format & READ_LOST));
}

/* Takes the times and the counters, without the count that precedes a group. */
static struct span take_read(struct cursor *c, u64 format)
{
	u64 count = format & READ_GROUP ? cursor_u64(c) : 1;

	return cursor_array(
		c, times_size(format) + MIN(count, MAX_RECORD_SIZE) * counter_size(format), 1);
}

struct counters record_counters(const struct record *rec)
{
	const u64 format = rec->event->read_format;
	const bool is_sample = rec->type == RECORD_SAMPLE;
	struct cursor c = cursor_over(rec->data, rec->own_size, rec->swap);
	struct span read;
	size_t start, times;

	/* A READ starts with a pid and a tid. */
	cursor_bytes(&c, is_sample ? rec->event->sample.size : RECORD_HEADER_SIZE + sizeof(u64));
	read = take_read(&c, format);
	if (c.overrun || (is_sample && !(rec->event->sample_type & SAMPLE_READ)))
		return (struct counters){ 0 };
	start = read.data - rec->data;
	times = format & READ_GROUP ? start : start + sizeof(u64);
	return (struct counters){
		.count = (read.size - times_size(format)) / counter_size(format),
		.stride = counter_size(format),
		.first_value = start + (format & READ_GROUP ? times_size(format) : 0),
		.first_id = format & READ_ID ? start + times_size(format) + sizeof(u64) : 0,
		.first_lost = format & READ_LOST ? start + times_size(format) +
							   counter_size(format) - sizeof(u64) :
						   0,
		.time_enabled = format & READ_TIME_ENABLED ? times : 0,
		.time_running =
			format & READ_TIME_RUNNING ? times + times_size(format) - sizeof(u64) : 0,
	};
}

static struct span take_branches(struct cursor *c, u64 branch_sample_type, struct sample *sample)
{
	u64 count = cursor_u64(c);
	struct span entries;

	if (branch_sample_type & BRANCH_HW_INDEX)
		sample->branch_hw_index = cursor_u64(c);
	entries = cursor_array(c, count, BRANCH_ENTRY_SIZE);
	if (branch_sample_type & BRANCH_COUNTERS)
		sample->branch_counters = take_words(c, count);
	return entries;
}

struct span take_simd_registers(struct cursor *c)
{
	const u8 *start = c->next;
	u64 vectors = cursor_u64(c), vector_words = cursor_u64(c);
	u64 predicates = cursor_u64(c), predicate_words = cursor_u64(c);

	cursor_array(c, vectors, MIN(vector_words, MAX_RECORD_SIZE) * sizeof(u64));
	cursor_array(c, predicates, MIN(predicate_words, MAX_RECORD_SIZE) * sizeof(u64));
	return (struct span){ start, c->next - start };
}

static struct span take_registers(struct cursor *c, unsigned int count, struct sample_regs *regs)
{
	struct span values;

	regs->abi = cursor_u64(c);
	values = take_words(c, regs->abi ? count : 0);
	if (regs->abi & REGS_ABI_SIMD)
		regs->simd = take_simd_registers(c);
	return values;
}

/* Takes the stack's slot, and the word after it that says how much the kernel filled. */
static struct span take_stack(struct cursor *c, struct sample *sample)
{
	struct span slot = cursor_array(c, cursor_u64(c), 1);
	u64 filled = slot.size ? cursor_u64(c) : 0;

	if (filled > slot.size) {
		cursor_fail(c);
		return slot;
	}
	sample->stack_unused = span_after(slot, filled);
	return (struct span){ slot.data, filled };
}

/* Returns the field's values, and stores whatever surrounds them in `sample`. */
static force_inline struct span take_field(struct cursor *c, enum sample_field field,
					   const struct record *rec, struct sample *sample)
{
	switch (field) {
	case FIELD_READ:
		return take_read(c, rec->event->read_format);
	case FIELD_CALLCHAIN:
		return take_words(c, cursor_u64(c));
	case FIELD_RAW:
		return cursor_array(c, cursor_u32(c), 1);
	case FIELD_BRANCH_STACK:
		return take_branches(c, rec->event->branch_sample_type, sample);
	case FIELD_REGS_USER:
		return take_registers(c, rec->event->nr_user_regs, &sample->user_regs);
	case FIELD_STACK_USER:
		sample->stack_offset = c->next - rec->data;
		return take_stack(c, sample);
	case FIELD_REGS_INTR:
		return take_registers(c, rec->event->nr_intr_regs, &sample->intr_regs);
	case FIELD_AUX:
		return cursor_array(c, cursor_u64(c), 1);
	default:
		return take_words(c, 1);
	}
}

static const struct {
	u64 sampled_by;
	const char *name;
} variable_fields[NR_SAMPLE_FIELDS] = {
	[FIELD_READ] = { SAMPLE_READ, "read" },
	[FIELD_CALLCHAIN] = { SAMPLE_CALLCHAIN, "callchain" },
	[FIELD_RAW] = { SAMPLE_RAW, "raw" },
	[FIELD_BRANCH_STACK] = { SAMPLE_BRANCH_STACK, "branch_stack" },
	[FIELD_REGS_USER] = { SAMPLE_REGS_USER, "regs_user" },
	[FIELD_STACK_USER] = { SAMPLE_STACK_USER, "stack_user" },
	[FIELD_WEIGHT] = { SAMPLE_WEIGHT | SAMPLE_WEIGHT_STRUCT, "weight" },
	[FIELD_DATA_SRC] = { SAMPLE_DATA_SRC, "data_src" },
	[FIELD_TRANSACTION] = { SAMPLE_TRANSACTION, "transaction" },
	[FIELD_REGS_INTR] = { SAMPLE_REGS_INTR, "regs_intr" },
	[FIELD_PHYS_ADDR] = { SAMPLE_PHYS_ADDR, "phys_addr" },
	[FIELD_CGROUP] = { SAMPLE_CGROUP, "cgroup" },
	[FIELD_DATA_PAGE_SIZE] = { SAMPLE_DATA_PAGE_SIZE, "data_page_size" },
	[FIELD_CODE_PAGE_SIZE] = { SAMPLE_CODE_PAGE_SIZE, "code_page_size" },
	[FIELD_AUX] = { SAMPLE_AUX, "aux" },
};

must_check static force_inline struct error *take_fields(const struct record *rec,
							 enum sample_field last,
							 struct span *fields, struct sample *sample)
{
	const struct event *event = rec->event;
	struct cursor c = cursor_over(rec->data, rec->own_size, rec->swap);

	cursor_bytes(&c, event->sample.size);
	for (enum sample_field field = 0; field <= last; field++) {
		if (!(event->sample_type & variable_fields[field].sampled_by)) {
			fields[field] = (struct span){ 0 };
			continue;
		}
		fields[field] = take_field(&c, field, rec, sample);
		if (unlikely(c.overrun))
			return record_error(rec, "%s overruns its record",
					    variable_fields[field].name);
	}
	sample->tail = (struct span){ c.next, c.left };
	return NULL;
}

struct span sample_raw(const struct record *rec)
{
	struct span fields[NR_SAMPLE_FIELDS];
	struct sample unused;
	auto_error struct error *err = take_fields(rec, FIELD_RAW, fields, &unused);

	if (err)
		return (struct span){ 0 };
	return fields[FIELD_RAW];
}

must_check static struct error *take_off_cpu_fields(const struct record *rec,
						    enum sample_field last, struct span *fields)
{
	struct off_cpu_sample sample;

	if (!off_cpu_decode(rec, &sample))
		return record_error(rec, "the off-CPU data overruns its raw field");
	if (last >= FIELD_CALLCHAIN)
		fields[FIELD_CALLCHAIN] = sample.callchain;
	if (last >= FIELD_CGROUP)
		fields[FIELD_CGROUP] = sample.cgroup;
	return NULL;
}

struct error *sample_fields(const struct record *rec, enum sample_field last, struct span *fields)
{
	struct sample unused;
	struct error *err = take_fields(rec, last, fields, &unused);

	return unlikely(rec->event->has_off_cpu_raw) && !err ?
		       take_off_cpu_fields(rec, last, fields) :
		       err;
}

struct error *sample_parse(const struct record *rec, struct sample *sample)
{
	const u8 cpu = rec->event->sample.cpu;
	struct error *err;

	/* Clearing the whole structure would take longer than parsing most samples. */
	sample->misc = rec->misc;
	sample->id = sample_id_decode(rec);
	sample->cpu_reserved = cpu ? load_u32(rec->data + cpu + sizeof(u32), rec->swap) : 0;
	sample->branch_hw_index = sample->stack_offset = 0;
	sample->branch_counters = sample->stack_unused = (struct span){ 0 };
	sample->user_regs = sample->intr_regs = (struct sample_regs){ 0 };
	err = take_fields(rec, NR_SAMPLE_FIELDS - 1, sample->fields, sample);
	if (unlikely(rec->event->has_off_cpu_raw) && !err)
		return take_off_cpu_fields(rec, NR_SAMPLE_FIELDS - 1, sample->fields);
	return err;
}

static void put_field(const struct sample *sample, enum sample_field field,
		      const struct event *event, struct buffer *out)
{
	const struct sample_regs *regs =
		field == FIELD_REGS_USER ? &sample->user_regs : &sample->intr_regs;
	const struct span values = sample->fields[field];
	const u64 format = event->read_format;
	struct span after = { 0 };

	switch (field) {
	case FIELD_READ:
		if (format & READ_GROUP)
			buffer_put_u64(out,
				       (values.size - times_size(format)) / counter_size(format));
		break;
	case FIELD_CALLCHAIN:
		buffer_put_u64(out, values.size / sizeof(u64));
		break;
	case FIELD_RAW:
		buffer_put_u32(out, values.size);
		break;
	case FIELD_BRANCH_STACK:
		buffer_put_u64(out, values.size / BRANCH_ENTRY_SIZE);
		if (event->branch_sample_type & BRANCH_HW_INDEX)
			buffer_put_u64(out, sample->branch_hw_index);
		if (event->branch_sample_type & BRANCH_COUNTERS)
			after = sample->branch_counters;
		break;
	case FIELD_REGS_USER:
	case FIELD_REGS_INTR:
		buffer_put_u64(out, regs->abi);
		after = regs->simd;
		break;
	case FIELD_STACK_USER:
		after = sample->stack_unused;
		buffer_put_u64(out, values.size + after.size);
		break;
	case FIELD_AUX:
		buffer_put_u64(out, values.size);
		break;
	default:
		buffer_put_zeros(out, values.size ? 0 : sizeof(u64));
	}
	buffer_put(out, values.data, values.size);
	buffer_put(out, after.data, after.size);
	if (field == FIELD_STACK_USER && values.size + after.size)
		buffer_put_u64(out, values.size);
}

bool sample_put(const struct sample *sample, const struct event *event, struct buffer *out)
{
	const struct field_offsets *at = &event->sample;
	const size_t start = record_begin(out, RECORD_SAMPLE, sample->misc);

	buffer_put_zeros(out, at->size - RECORD_HEADER_SIZE);
	store_fixed_fields(out->data + start, 1, at, &sample->id, out->swap);
	if (at->cpu)
		store_u32(out->data + start + at->cpu + sizeof(u32), sample->cpu_reserved,
			  out->swap);
	for (enum sample_field field = 0; field < NR_SAMPLE_FIELDS; field++)
		if (event->sample_type & variable_fields[field].sampled_by)
			put_field(sample, field, event, out);
	buffer_put(out, sample->tail.data, sample->tail.size);
	return record_end(out, start);
}
