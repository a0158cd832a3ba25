/* The header's features (tools/perf/Documentation/perf.data-file-format.txt). */
#include "format/layout/tables.h"

#define AUXTRACE_ENTRY_SIZE 16

/* An entry of the build id table starts like a record, and its size includes that header. */
static u64 build_id_body_size(const struct fields *earlier)
{
	return fields_number(earlier, "size") - RECORD_HEADER_SIZE;
}

static u64 event_attr_size(const struct fields *earlier)
{
	return MAX(fields_number(earlier->parent, "attr_size"), MIN_ATTR_SIZE);
}

static u64 nr_cpus(const struct fields *earlier)
{
	struct cursor c = header_cursor(earlier->header, FEATURE_NRCPUS);

	return cursor_u32(&c);
}

static bool has_cpu_ids(const struct fields *earlier, const struct field *field)
{
	return nr_cpus(earlier) && earlier->rest.left / (2 * sizeof(u32)) >= nr_cpus(earlier);
}

static bool has_dies(const struct fields *earlier, const struct field *field)
{
	return fields_get(earlier, "cpus")->field && earlier->rest.left > sizeof(u64);
}

/* simpleperf leaves out the count of its AUXTRACE index. */
static u64 auxtrace_odd_size(const struct fields *earlier)
{
	return earlier->rest.left % AUXTRACE_ENTRY_SIZE;
}

static bool has_auxtrace_count(const struct fields *earlier, const struct field *field)
{
	return auxtrace_odd_size(earlier) >= sizeof(u64);
}

static u64 nr_auxtrace_entries(const struct fields *earlier)
{
	return earlier->rest.left / AUXTRACE_ENTRY_SIZE;
}

static u64 bitmap_size(const struct fields *earlier)
{
	const u64 bits = fields_number(earlier, "nr_bits");

	return (bits / 64 + !!(bits % 64)) * sizeof(u64);
}

#define TEXT(name, ...) SIZED_STRING(name, SYSTEM_TEXT, __VA_ARGS__)
#define CAPABILITIES COUNTED(U32, "capabilities", FIELDS(TEXT("name"), TEXT("value")))

static const struct field event_desc[] = {
	STRUCT("attr", attr_layout, .measure = event_attr_size),
	U32("nr_ids", COUNT),
	SIZED_STRING("name", EVENT_NAME),
	ARRAY("ids", FIELDS(U64("", EVENT_ID)), .counted_by = "nr_ids"),
	{ 0 },
};

/* Later perfs added each CPU's ids, and then the dies. */
static const struct field cpu_topology[] = {
	COUNTED(U32, "sockets", FIELDS(TEXT(""))),
	COUNTED(U32, "threads", FIELDS(TEXT(""))),
	ARRAY("cpus", FIELDS(U32("core", NUMBER), U32("socket", NUMBER)), .measure = nr_cpus,
	      IF(has_cpu_ids, 0)),
	U32("nr_dies", COUNT, IF(has_dies, 0)),
	ARRAY("dies", FIELDS(TEXT("")), .counted_by = "nr_dies", WITH_PREVIOUS),
	ARRAY("die_ids", FIELDS(U32("die", NUMBER)), .measure = nr_cpus, WITH_PREVIOUS),
	{ 0 },
};

/* These are the first members of the kernel's struct bpf_prog_info. */
static const struct field bpf_prog_info[] = {
	U32("prog_type", NUMBER, .may_end = true),
	U32("id", OBJECT_ID),
	BYTES("tag", BUILD_ID, .size = 8),
	U32("jited_prog_len", NUMBER),
	U32("xlated_prog_len", NUMBER),
	U64("jited_prog_insns", DATA_ADDRESS),
	U64("xlated_prog_insns", DATA_ADDRESS),
	U64("load_time", TIME),
	U32("created_by_uid", UID),
	U32("nr_map_ids", NUMBER),
	U64("map_ids", DATA_ADDRESS),
	CHARS("name", SYMBOL_NAME, .size = 16),
	{ 0 },
};

static const struct field sched_domain[] = {
	U32("domain", NUMBER),
	TEXT("name", IF(variant_from, 17)),
	TEXT("mask"),
	TEXT("cpus"),
	{ 0 },
};

static const struct field cpu_domains[] = {
	U32("cpu", CPU),
	COUNTED(U32, "domains", sched_domain),
	{ 0 },
};

#define FEATURE(name, layout) [FEATURE_##name] = { #name, layout }

static const struct {
	const char *name;
	const struct field *layout;
} features[NR_KNOWN_FEATURES] = {
	FEATURE(TRACING_DATA, FIELDS(BYTES("data", TRACING_DATA))),
	FEATURE(BUILD_ID,
		FIELDS(ARRAY("build_ids",
			     FIELDS(U32("type", NUMBER), U16("misc", NUMBER), U16("size", COUNT),
				    STRUCT("body", build_id_layout, .measure = build_id_body_size,
					   .counted_by = "size")),
			     .min_entry_size = 1))),
	FEATURE(HOSTNAME, FIELDS(SIZED_STRING("value", HOST_NAME))),
	FEATURE(OSRELEASE, FIELDS(SIZED_STRING("value", RELEASE))),
	FEATURE(VERSION, FIELDS(SIZED_STRING("value", RELEASE))),
	FEATURE(ARCH, FIELDS(TEXT("value"))),
	FEATURE(NRCPUS, FIELDS(U32("available", NUMBER), U32("online", NUMBER))),
	FEATURE(CPUDESC, FIELDS(TEXT("value"))),
	FEATURE(CPUID, FIELDS(TEXT("value"))),
	FEATURE(TOTAL_MEM, FIELDS(U64("kb", NUMBER))),
	FEATURE(CMDLINE, FIELDS(COUNTED(U32, "argv", FIELDS(SIZED_STRING("", ARGUMENT))))),
	FEATURE(EVENT_DESC, FIELDS(U32("nr", COUNT), U32("attr_size", COUNT),
				   ARRAY("events", event_desc, .counted_by = "nr"))),
	FEATURE(CPU_TOPOLOGY, cpu_topology),
	FEATURE(NUMA_TOPOLOGY, FIELDS(COUNTED(U32, "nodes",
					      FIELDS(U32("node", NUMBER), U64("total_kb", NUMBER),
						     U64("free_kb", NUMBER), TEXT("cpus"))))),
	FEATURE(BRANCH_STACK, NO_FIELDS),
	FEATURE(PMU_MAPPINGS,
		FIELDS(COUNTED(U32, "pmus", FIELDS(U32("type", NUMBER), TEXT("name"))))),
	FEATURE(GROUP_DESC, FIELDS(COUNTED(U32, "groups",
					   FIELDS(SIZED_STRING("name", EVENT_NAME),
						  U32("leader", NUMBER), U32("members", NUMBER))))),
	FEATURE(AUXTRACE,
		FIELDS(U64("nr", COUNT, IF(has_auxtrace_count, 0)),
		       BYTES("padding", PADDING, .measure = auxtrace_odd_size),
		       ARRAY("records", FIELDS(U64("offset", NUMBER), U64("size", NUMBER)),
			     .measure = nr_auxtrace_entries, .counted_by = "nr"))),
	FEATURE(STAT, NO_FIELDS),
	FEATURE(CACHE, FIELDS(U32("version", NUMBER),
			      COUNTED(U32, "caches",
				      FIELDS(U32("level", NUMBER), U32("line_size", NUMBER),
					     U32("sets", NUMBER), U32("ways", NUMBER), TEXT("kind"),
					     TEXT("size"), TEXT("cpus"))))),
	FEATURE(SAMPLE_TIME, FIELDS(U64("first", TIME), U64("last", TIME))),
	FEATURE(MEM_TOPOLOGY,
		FIELDS(U64("version", NUMBER), U64("block_size", NUMBER),
		       COUNTED(U64, "nodes",
			       FIELDS(U64("node", NUMBER), U64("size", NUMBER),
				      U64("nr_bits", COUNT),
				      BYTES("blocks", NUMBER, .measure = bitmap_size))))),
	FEATURE(CLOCKID, FIELDS(U64("resolution_ns", NUMBER))),
	FEATURE(DIR_FORMAT, FIELDS(U64("version", NUMBER))),
	FEATURE(BPF_PROG_INFO,
		FIELDS(COUNTED(U32, "programs",
			       FIELDS(U32("info_size", COUNT), U32("data_size", COUNT),
				      U64("arrays", NUMBER),
				      STRUCT("info", bpf_prog_info, .counted_by = "info_size"),
				      BYTES("data", MEMORY, .counted_by = "data_size"))))),
	FEATURE(BPF_BTF, FIELDS(COUNTED(U32, "btfs",
					FIELDS(U32("id", OBJECT_ID), U32("size", COUNT),
					       BYTES("data", MEMORY, .counted_by = "size"))))),
	FEATURE(COMPRESSED,
		FIELDS(U32("version", NUMBER), U32("method", NUMBER), U32("level", NUMBER),
		       U32("ratio", NUMBER), U32("mmap_len", NUMBER))),
	FEATURE(CPU_PMU_CAPS, FIELDS(CAPABILITIES)),
	FEATURE(CLOCK_DATA, FIELDS(U32("version", NUMBER), U32("clockid", NUMBER),
				   U64("wall_time", WALL_CLOCK), U64("clock_time", TIME))),
	FEATURE(HYBRID_TOPOLOGY, FIELDS(COUNTED(U32, "pmus", FIELDS(TEXT("name"), TEXT("cpus"))))),
	FEATURE(PMU_CAPS, FIELDS(COUNTED(U32, "pmus", FIELDS(CAPABILITIES, TEXT("name"))))),
	FEATURE(CPU_DOMAIN_INFO, FIELDS(U32("version", VARIANT), U32("max_domains", NUMBER),
					ARRAY("cpus", cpu_domains, .min_entry_size = 8))),
	FEATURE(E_MACHINE, FIELDS(U32("e_machine", NUMBER), U32("e_flags", NUMBER))),
	FEATURE(CLN_SIZE, FIELDS(U32("bytes", NUMBER))),
};

const struct field *feature_layout(u64 id)
{
	return id < NR_KNOWN_FEATURES ? features[id].layout : NULL;
}

const char *feature_name(u64 id)
{
	return id < NR_KNOWN_FEATURES ? features[id].name : NULL;
}
