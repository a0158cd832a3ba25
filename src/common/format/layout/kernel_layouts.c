/* The attr and the records that the kernel writes (include/uapi/linux/perf_event.h). */
#include "format/layout/tables.h"
#include "format/sample.h"

const struct field attr_layout[] = {
	U32("type", NUMBER),
	U32("size", COUNT),
	U64("config", NUMBER),
	U64("sample_period", NUMBER),
	U64("sample_type", NUMBER),
	U64("read_format", NUMBER),
	U64("flags", NUMBER),
	U32("wakeup_events", NUMBER),
	U32("bp_type", NUMBER),
	U64("config1", CONFIG),
	U64("config2", CONFIG, .may_end = true),
	U64("branch_sample_type", NUMBER),
	U64("sample_regs_user", NUMBER),
	U32("sample_stack_user", NUMBER),
	U32("clockid", NUMBER),
	U64("sample_regs_intr", NUMBER),
	U32("aux_watermark", NUMBER),
	U16("sample_max_stack", NUMBER),
	PADDING(2),
	U32("aux_sample_size", NUMBER),
	U32("aux_action", NUMBER),
	U64("sig_data", CONFIG),
	U64("config3", CONFIG),
	U64("config4", CONFIG),
	{ 0 },
};

static bool has_event(const struct fields *earlier, const struct field *field)
{
	return earlier->rec->event;
}

static bool samples(const struct fields *earlier, const struct field *field)
{
	return earlier->rec->event && earlier->rec->event->sample_type & field->operand;
}

static bool reads(const struct fields *earlier, const struct field *field)
{
	return earlier->rec->event->read_format & field->operand;
}

/* Tests read_format for a counter outside a group, whose value precedes the times. */
static bool reads_alone(const struct fields *earlier, const struct field *field)
{
	return (earlier->rec->event->read_format & (READ_GROUP | field->operand)) == field->operand;
}

static bool branches_have(const struct fields *earlier, const struct field *field)
{
	return earlier->rec->event->branch_sample_type & field->operand;
}

static bool has_build_id(const struct fields *earlier, const struct field *field)
{
	return !!(earlier->rec->misc & MISC_MMAP_BUILD_ID) == field->operand;
}

static bool has_simd(const struct fields *earlier, const struct field *field)
{
	return earlier->variant & REGS_ABI_SIMD;
}

static bool has_stack(const struct fields *earlier, const struct field *field)
{
	return fields_number(earlier, "stack_size");
}

static u64 user_regs_size(const struct fields *earlier)
{
	return earlier->variant ? earlier->rec->event->nr_user_regs * sizeof(u64) : 0;
}

static u64 intr_regs_size(const struct fields *earlier)
{
	return earlier->variant ? earlier->rec->event->nr_intr_regs * sizeof(u64) : 0;
}

static u64 simd_size(const struct fields *earlier)
{
	struct cursor c = earlier->rest;
	const size_t size = take_simd_registers(&c).size;

	return c.overrun ? UINT64_MAX : size;
}

#define SAMPLED(bit) IF(samples, SAMPLE_##bit)
#define PID_TID(...) U32("pid", PID, __VA_ARGS__), U32("tid", PID, __VA_ARGS__)
#define IDS_AND_CPU                                                                       \
	U64("id", EVENT_ID, SAMPLED(ID)), U64("stream_id", EVENT_ID, SAMPLED(STREAM_ID)), \
		U32("cpu", CPU, SAMPLED(CPU)), PADDING(4, SAMPLED(CPU))
#define MAPPING PID_TID(), U64("start", ADDRESS), U64("len", MAPPING_SIZE), U64("pgoff", PGOFF)
#define REGISTERS(size)                                                         \
	FIELDS(U64("abi", VARIANT), BYTES("values", MEMORY, .measure = (size)), \
	       BYTES("simd", MEMORY, .measure = simd_size, IF(has_simd, 0)))

const struct field sample_id_layout[] = {
	PID_TID(SAMPLED(TID)),
	U64("time", TIME, SAMPLED(TIME)),
	IDS_AND_CPU,
	U64("identifier", EVENT_ID, SAMPLED(IDENTIFIER)),
	{ 0 },
};

static const struct field read_values[] = {
	U64("nr", COUNT, IF(reads, READ_GROUP)),
	U64("value", NUMBER, IF(reads_alone, 0)),
	U64("time_enabled", NUMBER, IF(reads, READ_TIME_ENABLED)),
	U64("time_running", NUMBER, IF(reads, READ_TIME_RUNNING)),
	U64("id", EVENT_ID, IF(reads_alone, READ_ID)),
	U64("lost", NUMBER, IF(reads_alone, READ_LOST)),
	ARRAY("counters",
	      FIELDS(U64("value", NUMBER), U64("id", EVENT_ID, IF(reads, READ_ID)),
		     U64("lost", NUMBER, IF(reads, READ_LOST))),
	      .counted_by = "nr", IF(reads, READ_GROUP)),
	{ 0 },
};

static const struct field branch_stack[] = {
	U64("nr", COUNT),
	U64("hw_index", NUMBER, IF(branches_have, BRANCH_HW_INDEX)),
	ARRAY("branches", FIELDS(U64("from", ADDRESS), U64("to", ADDRESS), U64("flags", NUMBER)),
	      .counted_by = "nr"),
	ARRAY("counters", FIELDS(U64("", NUMBER)), .counted_by = "nr",
	      IF(branches_have, BRANCH_COUNTERS)),
	{ 0 },
};

/* A part whose size is known only once it has been parsed is an array of one entry. */
static const struct field sample[] = {
	U64("identifier", EVENT_ID, SAMPLED(IDENTIFIER)),
	U64("ip", ADDRESS, SAMPLED(IP)),
	PID_TID(SAMPLED(TID)),
	U64("time", TIME, SAMPLED(TIME)),
	U64("addr", DATA_ADDRESS, SAMPLED(ADDR)),
	IDS_AND_CPU,
	U64("period", NUMBER, SAMPLED(PERIOD)),
	ARRAY("read", read_values, .size = 1, SAMPLED(READ)),
	COUNTED(U64, "callchain", FIELDS(U64("", ADDRESS)), SAMPLED(CALLCHAIN)),
	U32("raw_size", COUNT, SAMPLED(RAW)),
	BYTES("raw", MEMORY, .counted_by = "raw_size", .keeps_size = true, SAMPLED(RAW)),
	ARRAY("branch_stack", branch_stack, .size = 1, SAMPLED(BRANCH_STACK)),
	ARRAY("regs_user", REGISTERS(user_regs_size), .size = 1, SAMPLED(REGS_USER)),
	U64("stack_size", COUNT, SAMPLED(STACK_USER)),
	BYTES("stack_user", MEMORY, .counted_by = "stack_size", .keeps_size = true, WITH_PREVIOUS),
	U64("stack_filled", NUMBER, IF(has_stack, 0)),
	U64("weight", NUMBER, IF(samples, SAMPLE_WEIGHT | SAMPLE_WEIGHT_STRUCT)),
	U64("data_src", NUMBER, SAMPLED(DATA_SRC)),
	U64("transaction", NUMBER, SAMPLED(TRANSACTION)),
	ARRAY("regs_intr", REGISTERS(intr_regs_size), .size = 1, SAMPLED(REGS_INTR)),
	U64("phys_addr", DATA_ADDRESS, SAMPLED(PHYS_ADDR)),
	U64("cgroup", OBJECT_ID, SAMPLED(CGROUP)),
	U64("data_page_size", NUMBER, SAMPLED(DATA_PAGE_SIZE)),
	U64("code_page_size", NUMBER, SAMPLED(CODE_PAGE_SIZE)),
	U64("aux_size", COUNT, SAMPLED(AUX)),
	BYTES("aux", MEMORY, .counted_by = "aux_size", SAMPLED(AUX)),
	{ 0 },
};

static const struct field mmap2[] = {
	MAPPING,
	U32("major", OBJECT_ID, IF(has_build_id, false)),
	U32("minor", OBJECT_ID, WITH_PREVIOUS),
	U64("inode", OBJECT_ID, WITH_PREVIOUS),
	U64("generation", OBJECT_ID, WITH_PREVIOUS),
	U8("build_id_size", NUMBER, IF(has_build_id, true)),
	PADDING(3, WITH_PREVIOUS),
	BYTES("build_id", BUILD_ID, .size = 20, WITH_PREVIOUS),
	U32("prot", NUMBER),
	U32("flags", NUMBER),
	STRING("filename", PATH),
	{ 0 },
};

#define TASK                                                                         \
	FIELDS(U32("pid", PID), U32("ppid", PID), U32("tid", PID), U32("ptid", PID), \
	       U64("task_time", TIME, .may_end = true))
#define THROTTLE FIELDS(U64("throttle_time", TIME), U64("id", EVENT_ID), U64("stream_id", EVENT_ID))

const struct field *const kernel_layouts[FIRST_USER_RECORD_TYPE] = {
	[RECORD_MMAP] = FIELDS(MAPPING, STRING("filename", PATH)),
	[RECORD_LOST] = FIELDS(U64("id", EVENT_ID), U64("lost", NUMBER)),
	[RECORD_COMM] = FIELDS(PID_TID(), STRING("comm", THREAD_NAME)),
	[RECORD_EXIT] = TASK,
	[RECORD_THROTTLE] = THROTTLE,
	[RECORD_UNTHROTTLE] = THROTTLE,
	[RECORD_FORK] = TASK,
	[RECORD_READ] = FIELDS(PID_TID(), ARRAY("read", read_values, .size = 1, IF(has_event, 0))),
	[RECORD_SAMPLE] = sample,
	[RECORD_MMAP2] = mmap2,
	[RECORD_AUX] =
		FIELDS(U64("aux_offset", NUMBER), U64("aux_size", NUMBER), U64("flags", NUMBER)),
	[RECORD_ITRACE_START] = FIELDS(PID_TID()),
	[RECORD_LOST_SAMPLES] = FIELDS(U64("lost", NUMBER)),
	[RECORD_SWITCH] = NO_FIELDS,
	[RECORD_SWITCH_CPU_WIDE] = FIELDS(U32("next_prev_pid", PID), U32("next_prev_tid", PID)),
	[RECORD_NAMESPACES] =
		FIELDS(PID_TID(), COUNTED(U64, "namespaces",
					  FIELDS(U64("dev", OBJECT_ID), U64("inode", OBJECT_ID)))),
	[RECORD_KSYMBOL] =
		FIELDS(U64("addr", ADDRESS), U32("len", NUMBER), U16("ksym_type", NUMBER),
		       U16("flags", NUMBER), STRING("name", SYMBOL_NAME)),
	[RECORD_BPF_EVENT] = FIELDS(U16("bpf_type", NUMBER), U16("flags", NUMBER),
				    U32("id", OBJECT_ID), BYTES("tag", BUILD_ID, .size = 8)),
	[RECORD_CGROUP] = FIELDS(U64("id", OBJECT_ID), STRING("path", CGROUP_NAME)),
	[RECORD_TEXT_POKE] = FIELDS(
		U64("addr", ADDRESS), U16("old_len", COUNT), U16("new_len", COUNT),
		BYTES("old_bytes", MEMORY, .counted_by = "old_len"),
		BYTES("new_bytes", MEMORY, .counted_by = "new_len"), BYTES("padding", PADDING)),
	[RECORD_AUX_OUTPUT_HW_ID] = FIELDS(U64("hw_id", NUMBER)),
	[RECORD_CALLCHAIN_DEFERRED] =
		FIELDS(U64("cookie", NUMBER), COUNTED(U64, "callchain", FIELDS(U64("", ADDRESS)))),
};
