/* The records that perf adds (tools/lib/perf/include/perf/event.h). */
#include "format/layout/tables.h"

#define BPF_KEY_SIZE 64
#define BPF_VALUE_SIZE 256

const struct field build_id_layout[] = {
	U32("pid", PID),
	BYTES("build_id", BUILD_ID, .size = 20),
	U8("build_id_size", NUMBER),
	PADDING(3),
	STRING("filename", PATH),
	{ 0 },
};

static u64 attr_size(const struct fields *earlier)
{
	const struct cursor *c = &earlier->rest;

	return MAX(c->left < MIN_ATTR_SIZE ? 0 : attr_declared_size(c->next, c->swap),
		   MIN_ATTR_SIZE);
}

static bool has_wide_mask(const struct fields *earlier, const struct field *field)
{
	return fields_number(earlier, "word_size") == sizeof(u64);
}

static u64 mask_size(const struct fields *earlier)
{
	const u64 size = fields_number(earlier, "word_size");

	if (size != sizeof(u32) && size != sizeof(u64))
		return UINT64_MAX;
	return size * fields_number(earlier, "nr_words");
}

static const struct field cpu_map[] = {
	U16("type", VARIANT),
	COUNTED(U16, "cpus", FIELDS(U16("", CPU)), IF(variant_is, CPU_MAP_LIST)),
	U16("nr_words", COUNT, IF(variant_is, CPU_MAP_MASK)),
	U16("word_size", COUNT, WITH_PREVIOUS),
	PADDING(4, IF(has_wide_mask, 0)),
	BYTES("mask", CPU, .measure = mask_size, IF(variant_is, CPU_MAP_MASK)),
	U8("any_cpu", NUMBER, IF(variant_is, CPU_MAP_RANGE)),
	PADDING(1, WITH_PREVIOUS),
	U16("first", CPU, WITH_PREVIOUS),
	U16("last", CPU, WITH_PREVIOUS),
	{ 0 },
};

static u64 message_size(const struct fields *earlier)
{
	return MIN(earlier->rest.left, 64);
}

/* The program's name has had two sizes, and only the record's size tells which. */
static u64 prog_name_size(const struct fields *earlier)
{
	return (earlier->rest.left - 256 - sizeof(u64)) % (BPF_KEY_SIZE + BPF_VALUE_SIZE) ? 512 :
											    256;
}

/* The counters are those of a line of /proc/schedstat. A CPU's last three have 64 bits. */
static bool counter_is_wide(const struct fields *earlier, const struct field *field)
{
	return (earlier->index >= 6) == field->operand;
}

static u64 nr_domain_counters(const struct fields *earlier)
{
	return earlier->variant < 17 ? 36 : 45;
}

#define SCHEDSTAT U64("stat_time", TIME), U32("cpu", CPU), U16("version", VARIANT)

const struct field *const perf_layouts[NR_RECORD_TYPES] = {
	[RECORD_ATTR] = FIELDS(STRUCT("attr", attr_layout, .measure = attr_size),
			       ARRAY("ids", FIELDS(U64("", EVENT_ID)), .min_entry_size = 8)),
	[RECORD_EVENT_TYPE] =
		FIELDS(U64("config", NUMBER), CHARS("name", EVENT_NAME, .keeps_size = true)),
	[RECORD_TRACING_DATA] = FIELDS(U32("data_size", COUNT), PADDING(4, .may_end = true)),
	[RECORD_BUILD_ID] = build_id_layout,
	[RECORD_FINISHED_ROUND] = NO_FIELDS,
	[RECORD_ID_INDEX] =
		FIELDS(COUNTED(U64, "entries",
			       FIELDS(U64("id", EVENT_ID), U64("idx", NUMBER), U64("cpu", CPU),
				      U64("tid", PID))),
		       ARRAY("origins", FIELDS(U64("machine_pid", PID), U64("vcpu", CPU)),
			     .counted_by = "nr_entries", .may_end = true)),
	[RECORD_AUXTRACE_INFO] =
		FIELDS(U32("auxtrace_type", NUMBER), PADDING(4),
		       ARRAY("priv", FIELDS(U64("", CONFIG)), .min_entry_size = 8)),
	[RECORD_AUXTRACE] = FIELDS(U64("aux_size", COUNT), U64("aux_offset", NUMBER),
				   U64("reference", TIME), U32("idx", NUMBER), U32("tid", PID),
				   U32("cpu", CPU), PADDING(4, .may_end = true)),
	[RECORD_AUXTRACE_ERROR] = FIELDS(
		U32("error_type", NUMBER), U32("code", NUMBER), U32("cpu", CPU), U32("pid", PID),
		U32("tid", PID), U32("format", VARIANT), U64("ip", ADDRESS),
		U64("error_time", TIME, IF(variant_from, 1)),
		CHARS("message", FREE_TEXT, .measure = message_size),
		U32("machine_pid", PID, IF(variant_from, 2)), U32("vcpu", CPU, WITH_PREVIOUS)),
	[RECORD_THREAD_MAP] = FIELDS(COUNTED(
		U64, "threads", FIELDS(U64("tid", PID), CHARS("comm", THREAD_NAME, .size = 16)))),
	[RECORD_CPU_MAP] = cpu_map,
	[RECORD_STAT_CONFIG] =
		FIELDS(COUNTED(U64, "terms", FIELDS(U64("tag", NUMBER), U64("value", NUMBER)))),
	[RECORD_STAT] =
		FIELDS(U64("id", EVENT_ID), U32("cpu", CPU), U32("thread", NUMBER),
		       U64("value", NUMBER), U64("enabled", NUMBER), U64("running", NUMBER)),
	[RECORD_STAT_ROUND] = FIELDS(U64("is_final", NUMBER), U64("round_time", NUMBER)),
	[RECORD_EVENT_UPDATE] =
		FIELDS(U64("update_type", VARIANT), U64("id", EVENT_ID),
		       STRING("unit", SYSTEM_TEXT, IF(variant_is, EVENT_UPDATE_UNIT)),
		       U64("scale", NUMBER, IF(variant_is, EVENT_UPDATE_SCALE)),
		       CHARS("name", EVENT_NAME, IF(variant_is, EVENT_UPDATE_NAME)),
		       STRUCT("cpus", cpu_map, IF(variant_is, EVENT_UPDATE_CPUS))),
	[RECORD_TIME_CONV] = FIELDS(
		U64("time_shift", NUMBER), U64("time_mult", NUMBER), U64("time_zero", TIME),
		U64("time_cycles", TIME, IF(more_left_than, 0)),
		U64("time_mask", NUMBER, WITH_PREVIOUS),
		U8("cap_user_time_zero", NUMBER, WITH_PREVIOUS),
		U8("cap_user_time_short", NUMBER, WITH_PREVIOUS), PADDING(6, .may_end = true)),
	[RECORD_FEATURE] = FIELDS(U64("feature_id", VARIANT), BYTES("data", FEATURE)),
	[RECORD_COMPRESSED] = FIELDS(BYTES("data", MEMORY)),
	[RECORD_FINISHED_INIT] = NO_FIELDS,
	[RECORD_COMPRESSED2] =
		FIELDS(U64("data_size", COUNT), BYTES("data", MEMORY, .counted_by = "data_size")),
	[RECORD_BPF_METADATA] =
		FIELDS(CHARS("prog_name", SYMBOL_NAME, .measure = prog_name_size),
		       COUNTED(U64, "entries",
			       FIELDS(CHARS("key", FREE_TEXT, .size = BPF_KEY_SIZE),
				      CHARS("value", FREE_TEXT, .size = BPF_VALUE_SIZE)))),
	[RECORD_SCHEDSTAT_CPU] = FIELDS(SCHEDSTAT, PADDING(2),
					ARRAY("counters",
					      FIELDS(U32("", NUMBER, IF(counter_is_wide, false)),
						     U64("", NUMBER, IF(counter_is_wide, true))),
					      .size = 9)),
	[RECORD_SCHEDSTAT_DOMAIN] =
		FIELDS(SCHEDSTAT, U16("domain", NUMBER),
		       ARRAY("counters", FIELDS(U32("", NUMBER)), .measure = nr_domain_counters)),
};
