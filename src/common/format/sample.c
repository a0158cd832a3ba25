#include "format/sample.h"

/* In the ABI word before a set of registers: vector and predicate registers follow. */
#define REGS_ABI_SIMD 4

void sample_id_put(const struct event *event, const struct sample_id *id, struct buffer *out)
{
	const struct field_offsets *at = &event->trailer;
	u8 *end;

	buffer_put_zeros(out, at->size);
	end = out->data + out->size;
	if (at->tid) {
		store_u32(end - at->tid, id->pid, out->swap);
		store_u32(end - at->tid + 4, id->tid, out->swap);
	}
	if (at->time)
		store_u64(end - at->time, id->time, out->swap);
	if (at->id)
		store_u64(end - at->id, id->id, out->swap);
	if (at->stream_id)
		store_u64(end - at->stream_id, id->stream_id, out->swap);
	if (at->cpu)
		store_u32(end - at->cpu, id->cpu, out->swap);
	if (at->identifier)
		store_u64(end - at->identifier, id->id, out->swap);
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

/* The times, then each counter's value, id and losses; alone, its value comes first. */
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
	size_t start;

	/* A READ starts with a pid and a tid. */
	cursor_bytes(&c, is_sample ? rec->event->sample.size : RECORD_HEADER_SIZE + sizeof(u64));
	read = take_read(&c, format);
	if (c.overrun || (is_sample && !(rec->event->sample_type & SAMPLE_READ)))
		return (struct counters){ 0 };
	start = read.data - rec->data;
	return (struct counters){
		.count = (read.size - times_size(format)) / counter_size(format),
		.stride = counter_size(format),
		.first_value = start + (format & READ_GROUP ? times_size(format) : 0),
		.first_id = format & READ_ID ? start + times_size(format) + sizeof(u64) : 0,
	};
}

static struct span take_branches(struct cursor *c, u64 branch_sample_type)
{
	u64 count = cursor_u64(c);
	struct span entries;

	if (branch_sample_type & BRANCH_HW_INDEX)
		cursor_u64(c);
	entries = cursor_array(c, count, BRANCH_ENTRY_SIZE);
	if (branch_sample_type & BRANCH_COUNTERS)
		take_words(c, count);
	return entries;
}

static struct span take_registers(struct cursor *c, unsigned int count)
{
	u64 abi = cursor_u64(c);
	struct span registers = take_words(c, abi ? count : 0);

	if (abi & REGS_ABI_SIMD) {
		u64 vectors = cursor_u64(c), vector_words = cursor_u64(c);
		u64 predicates = cursor_u64(c), predicate_words = cursor_u64(c);

		cursor_array(c, vectors, MIN(vector_words, MAX_RECORD_SIZE) * sizeof(u64));
		cursor_array(c, predicates, MIN(predicate_words, MAX_RECORD_SIZE) * sizeof(u64));
	}
	return registers;
}

/* A slot of fixed size, then how much of it the kernel filled. */
static struct span take_stack(struct cursor *c)
{
	struct span stack = cursor_array(c, cursor_u64(c), 1);
	u64 filled = stack.size ? cursor_u64(c) : 0;

	if (filled > stack.size)
		cursor_fail(c);
	stack.size = MIN(stack.size, filled);
	return stack;
}

static struct span take_field(struct cursor *c, enum sample_field field, const struct event *event)
{
	switch (field) {
	case FIELD_READ:
		return take_read(c, event->read_format);
	case FIELD_CALLCHAIN:
		return take_words(c, cursor_u64(c));
	case FIELD_RAW:
		return cursor_array(c, cursor_u32(c), 1);
	case FIELD_BRANCH_STACK:
		return take_branches(c, event->branch_sample_type);
	case FIELD_REGS_USER:
		return take_registers(c, event->nr_user_regs);
	case FIELD_STACK_USER:
		return take_stack(c);
	case FIELD_REGS_INTR:
		return take_registers(c, event->nr_intr_regs);
	case FIELD_AUX:
		return cursor_array(c, cursor_u64(c), 1);
	default:
		return take_words(c, 1);
	}
}

static const struct {
	u64 sampled_by;
	const char *name;
} field_kinds[NR_SAMPLE_FIELDS] = {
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

struct error *sample_fields(const struct record *rec, enum sample_field last, struct span *fields)
{
	const struct event *event = rec->event;
	struct cursor c = cursor_over(rec->data, rec->own_size, rec->swap);

	cursor_bytes(&c, event->sample.size);
	for (enum sample_field field = 0; field <= last; field++) {
		if (!(event->sample_type & field_kinds[field].sampled_by)) {
			fields[field] = (struct span){ 0 };
			continue;
		}
		fields[field] = take_field(&c, field, event);
		if (unlikely(c.overrun))
			return record_error(rec, "%s overruns its record", field_kinds[field].name);
	}
	return NULL;
}
