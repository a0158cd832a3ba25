/*
 * Records: the unit of a perf.data stream.
 *
 * Types below 64 come from the kernel (include/uapi/linux/perf_event.h), the
 * rest from perf (tools/lib/perf/include/perf/event.h). The numbers are
 * spelled out here because the system's headers are often older than a capture.
 */
#pragma once

#include "base/buffer.h"
#include "base/error.h"

#define RECORD_TYPES(X)           \
	X(MMAP, 1)                \
	X(LOST, 2)                \
	X(COMM, 3)                \
	X(EXIT, 4)                \
	X(THROTTLE, 5)            \
	X(UNTHROTTLE, 6)          \
	X(FORK, 7)                \
	X(READ, 8)                \
	X(SAMPLE, 9)              \
	X(MMAP2, 10)              \
	X(AUX, 11)                \
	X(ITRACE_START, 12)       \
	X(LOST_SAMPLES, 13)       \
	X(SWITCH, 14)             \
	X(SWITCH_CPU_WIDE, 15)    \
	X(NAMESPACES, 16)         \
	X(KSYMBOL, 17)            \
	X(BPF_EVENT, 18)          \
	X(CGROUP, 19)             \
	X(TEXT_POKE, 20)          \
	X(AUX_OUTPUT_HW_ID, 21)   \
	X(CALLCHAIN_DEFERRED, 22) \
	X(ATTR, 64)               \
	X(EVENT_TYPE, 65)         \
	X(TRACING_DATA, 66)       \
	X(BUILD_ID, 67)           \
	X(FINISHED_ROUND, 68)     \
	X(ID_INDEX, 69)           \
	X(AUXTRACE_INFO, 70)      \
	X(AUXTRACE, 71)           \
	X(AUXTRACE_ERROR, 72)     \
	X(THREAD_MAP, 73)         \
	X(CPU_MAP, 74)            \
	X(STAT_CONFIG, 75)        \
	X(STAT, 76)               \
	X(STAT_ROUND, 77)         \
	X(EVENT_UPDATE, 78)       \
	X(TIME_CONV, 79)          \
	X(FEATURE, 80)            \
	X(COMPRESSED, 81)         \
	X(FINISHED_INIT, 82)      \
	X(COMPRESSED2, 83)        \
	X(BPF_METADATA, 84)       \
	X(SCHEDSTAT_CPU, 85)      \
	X(SCHEDSTAT_DOMAIN, 86)

#define RECORD_ENUMERATOR(name, number) RECORD_##name = (number),
enum record_type {
	RECORD_TYPES(RECORD_ENUMERATOR)
};

#define FIRST_USER_RECORD_TYPE 64
#define NR_RECORD_TYPES (RECORD_SCHEDSTAT_DOMAIN + 1)

/* A record starts with a u32 type, a u16 misc and a u16 size. */
#define RECORD_HEADER_SIZE 8
#define MAX_RECORD_SIZE UINT16_MAX

/* The reader leaves an AUX payload in a file if it is larger than this. */
#define MAX_HELD_PAYLOAD_SIZE (4 * MIB)

/* This limit is for a payload that must be held: in a salvage, or inside a compressed record. */
#define MAX_PAYLOAD_SIZE (UINT64_C(4) << 30)

#define PREFETCH_DISTANCE (2 * KIB)

enum cpumode {
	CPUMODE_UNKNOWN,
	CPUMODE_KERNEL,
	CPUMODE_USER,
	CPUMODE_HYPERVISOR,
	CPUMODE_GUEST_KERNEL,
	CPUMODE_GUEST_USER,
};

/* The high bits of `misc` mean different things for different types. */
enum record_misc {
	MISC_CPUMODE = 7,
	MISC_MMAP_DATA = 1 << 13,
	MISC_COMM_EXEC = 1 << 13,
	MISC_FORK_SYNTHESIZED = 1 << 13,
	MISC_MMAP_BUILD_ID = 1 << 14,
	MISC_BUILD_ID_SIZE = 1 << 15,
	MISC_SWITCH_OUT = 1 << 13, /* The thread in the sample id leaves the CPU. */
	MISC_LOST_BY_FILTER = 1 << 15,
};

/* A record borrows its bytes. The function that produced it says how long they stay valid. */
struct record {
	const u8 *data;
	size_t size; /* The size including the payload that follows AUXTRACE and TRACING_DATA. */
	u32 type;
	u16 misc;
	u16 own_size; /* The size in the record's header, which excludes any payload. */
	bool swap;
	bool in_header; /* A file would keep this record in its header, not in its data. */
	u64 offset;	/* The input offset of the record, or of the COMPRESSED that held it. */
	u64 time;	/* The timestamp, or 0. */
	const struct event *event; /* The event that lays out the record, or NULL. */
};

/*
 * Views the record at `data`, of which the first RECORD_HEADER_SIZE bytes must be there.
 * It fills `rec` in place, because copying a newly written structure stalls the CPU.
 */
static inline void record_view(struct record *rec, const u8 *data, bool swap)
{
	rec->data = data;
	rec->size = rec->own_size = load_u16(data + 6, swap);
	rec->type = load_u32(data, swap);
	rec->misc = load_u16(data + 4, swap);
	rec->swap = swap;
	rec->in_header = false;
	rec->offset = rec->time = 0;
	rec->event = NULL;
}

static inline struct record record_at(const u8 *data, bool swap)
{
	struct record rec;

	record_view(&rec, data, swap);
	return rec;
}

/* The CPU cannot read ahead itself, as each record's offset depends on the last. */
static inline void record_prefetch(const u8 *data, size_t left)
{
	if (likely(left > PREFETCH_DISTANCE))
		__builtin_prefetch(data + PREFETCH_DISTANCE);
}

/* Returns a cursor over the bytes between the record's header and any payload. */
static inline struct cursor record_body(const struct record *rec)
{
	return cursor_over(rec->data + RECORD_HEADER_SIZE, rec->own_size - RECORD_HEADER_SIZE,
			   rec->swap);
}

static inline enum cpumode record_cpumode(const struct record *rec)
{
	return rec->misc & MISC_CPUMODE;
}

static inline bool cpumode_is_kernel(enum cpumode cpumode)
{
	return cpumode == CPUMODE_KERNEL || cpumode == CPUMODE_GUEST_KERNEL;
}

static inline bool record_is_from_guest(const struct record *rec)
{
	return record_cpumode(rec) >= CPUMODE_GUEST_KERNEL;
}

static inline bool record_is_switch(const struct record *rec)
{
	return rec->type == RECORD_SWITCH || rec->type == RECORD_SWITCH_CPU_WIDE;
}

/* Returns the type's name without PERF_RECORD_, or NULL if the type is unknown. */
const char *record_type_name(u32 type);

/* Returns how many bytes follow the record without being counted in its size. */
u64 record_payload_size(const struct record *rec);

/* Where a large AUX payload is. In the record's bytes, this structure takes the payload's place. */
struct payload_place {
	u64 offset;
	s32 fd;		/* The file stays open as long as the input. */
	u32 is_spooled; /* The file is a spool, which holds nothing but such payloads. */
};

/* Returns the size that the record has in a capture, even if its payload is not in memory. */
static inline u64 record_stored_size(const struct record *rec)
{
	return likely(rec->size == rec->own_size) ? rec->size :
						    rec->own_size + record_payload_size(rec);
}

/* Returns true if a `struct payload_place` follows the record, instead of its payload. */
static inline bool record_payload_is_elsewhere(const struct record *rec)
{
	return rec->size != record_stored_size(rec);
}

/* Returns an ERROR_INPUT that gives the record's offset and type. */
must_check struct error *record_error(const struct record *rec, const char *format, ...)
	printf_like(2, 3);

/* Starts a record in `out`. Returns its position, for record_end(). */
size_t record_begin(struct buffer *out, u32 type, u16 misc);

/* Stores the record's size. If the record is too large, removes it and returns false. */
bool record_end(struct buffer *out, size_t start);

static inline void finished_round_put(struct buffer *out)
{
	record_end(out, record_begin(out, RECORD_FINISHED_ROUND, 0));
}
