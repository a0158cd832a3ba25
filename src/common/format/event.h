/*
 * An event: a perf_event_attr, its ids and name, and the layout that the attr
 * gives to its records (include/uapi/linux/perf_event.h).
 */
#pragma once

#include "base/buffer.h"
#include "base/error.h"
#include "format/callchain.h"

/* The values of an attr's type that we tell apart. */
enum event_type {
	EVENT_TYPE_HARDWARE,
	EVENT_TYPE_SOFTWARE,
	EVENT_TYPE_TRACEPOINT,
	EVENT_TYPE_HW_CACHE,
};

enum sample_type {
	SAMPLE_IP = 1 << 0,
	SAMPLE_TID = 1 << 1,
	SAMPLE_TIME = 1 << 2,
	SAMPLE_ADDR = 1 << 3,
	SAMPLE_READ = 1 << 4,
	SAMPLE_CALLCHAIN = 1 << 5,
	SAMPLE_ID = 1 << 6,
	SAMPLE_CPU = 1 << 7,
	SAMPLE_PERIOD = 1 << 8,
	SAMPLE_STREAM_ID = 1 << 9,
	SAMPLE_RAW = 1 << 10,
	SAMPLE_BRANCH_STACK = 1 << 11,
	SAMPLE_REGS_USER = 1 << 12,
	SAMPLE_STACK_USER = 1 << 13,
	SAMPLE_WEIGHT = 1 << 14,
	SAMPLE_DATA_SRC = 1 << 15,
	SAMPLE_IDENTIFIER = 1 << 16,
	SAMPLE_TRANSACTION = 1 << 17,
	SAMPLE_REGS_INTR = 1 << 18,
	SAMPLE_PHYS_ADDR = 1 << 19,
	SAMPLE_AUX = 1 << 20,
	SAMPLE_CGROUP = 1 << 21,
	SAMPLE_DATA_PAGE_SIZE = 1 << 22,
	SAMPLE_CODE_PAGE_SIZE = 1 << 23,
	SAMPLE_WEIGHT_STRUCT = 1 << 24,
};

enum read_format {
	READ_TIME_ENABLED = 1 << 0,
	READ_TIME_RUNNING = 1 << 1,
	READ_ID = 1 << 2,
	READ_GROUP = 1 << 3,
	READ_LOST = 1 << 4,
};

enum branch_sample_type {
	BRANCH_CALL_STACK = 1 << 11,
	BRANCH_HW_INDEX = 1 << 17,
	BRANCH_COUNTERS = 1 << 19,
};

/* Byte offsets in a perf_event_attr. */
enum attr_field {
	ATTR_TYPE = 0,
	ATTR_SIZE = 4,
	ATTR_CONFIG = 8,
	ATTR_SAMPLE_PERIOD = 16,
	ATTR_SAMPLE_TYPE = 24,
	ATTR_READ_FORMAT = 32,
	ATTR_FLAGS = 40,
	ATTR_BRANCH_SAMPLE_TYPE = 72,
	ATTR_REGS_USER = 80,
	ATTR_STACK_USER = 88,
	ATTR_CLOCKID = 92,
	ATTR_REGS_INTR = 96,
};

/* Bit numbers in ATTR_FLAGS. */
enum attr_flag {
	ATTR_INHERIT = 1,
	ATTR_SAMPLE_ID_ALL = 18,
	ATTR_EXCLUDE_HOST = 19,
	ATTR_EXCLUDE_GUEST = 20,
	ATTR_EXCLUDE_CALLCHAIN_USER = 22,
	ATTR_USE_CLOCKID = 25,
	ATTR_CONTEXT_SWITCH = 26,
	ATTR_DEFER_CALLCHAIN = 38,
	NR_ATTR_FLAGS = 64,
};

#define MIN_ATTR_SIZE 64
#define MAX_ATTR_SIZE 4096

/* The kernel's scheduler clock, which stamps records unless perf record had -k. */
#define CLOCK_PERF_DEFAULT (-1)

/*
 * Where the fixed fields are, in bytes: from the start of a SAMPLE, or back
 * from the end of another record. An absent field has offset 0.
 */
struct field_offsets {
	u8 identifier, ip, tid, time, addr, id, stream_id, cpu, period;
	u8 size; /* The total size of these fields, plus the header in a SAMPLE. */
};

struct event {
	size_t index;	    /* The position among the header's events. */
	struct buffer attr; /* The stored attr, which may be longer than its declared size. */
	u64 *ids;
	size_t nr_ids;
	char *name;	    /* The name that the capture gives the event, or NULL. */
	char *default_name; /* The name that event_name() made up, or NULL. */

	u64 sample_type;
	u64 read_format;
	u64 branch_sample_type;
	unsigned int nr_user_regs, nr_intr_regs;
	clockid_t clock;
	struct field_offsets sample, trailer;
	bool has_off_cpu_raw; /* The RAW field of its samples is as off_cpu.h describes. */
};

/* Returns the size that an attr declares. At least MIN_ATTR_SIZE bytes must be readable. */
u32 attr_declared_size(const u8 *attr, bool swap);

must_check struct error *event_new(struct span attr, struct cursor ids, struct event **event);
void event_free(struct event *event);

/* A tracepoint's ATTR_CONFIG is the id of its format in the tracing data. */
bool event_is_tracepoint(const struct event *event);

/* These functions read and change an attr. A field beyond the attr's end reads as zero. */
u64 attr_get(const struct buffer *attr, size_t field);
bool attr_flag(const struct buffer *attr, unsigned int flag);
void attr_set_flag(struct buffer *attr, unsigned int flag, bool value);

/* Puts the attr, cut or padded to `size` bytes. A resized attr declares its new size. */
void event_put_attr(const struct event *event, size_t size, struct buffer *out);
void event_put_ids(const struct event *event, struct buffer *out);

/* Returns the id's offset. perf prefers IDENTIFIER, whose offset is the same for all events. */
static inline u8 id_offset(const struct field_offsets *offsets)
{
	return offsets->identifier ? offsets->identifier : offsets->id;
}
