/* How perf report --header prints each feature. */
#include <time.h>

#include "describe.h"
#include "number_list.h"

#define COMPRESSION_ZSTD 1

static void describe_tracing_data(struct dump_context *ctx, const struct fields *fields)
{
	emit_unsigned(ctx->emitter, "# bytes of tracing data : ", "data_size",
		      fields_number(fields, "data"));
}

static void describe_build_ids(struct dump_context *ctx, const struct fields *fields)
{
	struct emitter *e = ctx->emitter;
	struct fields entry, body;

	for (emit_begin_list(e, &entry, fields, "build_ids"); emit_next_entry(e, &entry);) {
		emit_text(e, entry.index ? "\n# build id : " : "# build id : ");
		if (dump_enter(ctx, &body, &entry, "body"))
			describe_build_id(e, &body, fields_number(&entry, "misc"));
	}
}

static void describe_event_desc(struct dump_context *ctx, const struct fields *fields)
{
	struct emitter *e = ctx->emitter;
	struct fields event, attr;

	for (emit_begin_list(e, &event, fields, "events"); emit_next_entry(e, &event);) {
		emit_text(e, event.index ? "\n" : "");
		emit_fields(e, &event, "# event : name = {name}, ");
		emit_list(e, &event, (struct list_template){ "ids", ", id = { ", ", ", "{}" });
		emit_text(e, fields_number(&event, "ids") ? " }" : "");
		if (dump_enter(ctx, &attr, &event, "attr"))
			describe_attr(e, &attr);
	}
}

static void describe_siblings(struct dump_context *ctx, const struct fields *fields,
			      const char *name, const char *line)
{
	const char *first = ctx->emitter->out->size > ctx->feature_start ? "\n" : "";

	if (fields_get(fields, name)->field)
		emit_list(ctx->emitter, fields, (struct list_template){ name, first, "\n", line });
}

static void describe_cpu_topology(struct dump_context *ctx, const struct fields *fields)
{
	struct emitter *e = ctx->emitter;
	struct fields cpu, die;

	describe_siblings(ctx, fields, "sockets", "# sibling sockets : {}");
	describe_siblings(ctx, fields, "threads", "# sibling threads : {}");
	describe_siblings(ctx, fields, "dies", "# sibling dies    : {}");
	if (!fields_number(fields, "cpus"))
		return;
	fields_enter(&die, fields, "die_ids");
	for (emit_begin_list(e, &cpu, fields, "cpus"); emit_next_entry(e, &cpu);) {
		emit_unsigned(e, "\n# CPU ", "cpu", cpu.index);
		emit_fields(e, &cpu, ": Core ID {core:d}");
		if (fields_next(&die))
			emit_fields(e, &die, ", Die ID {die:d}");
		emit_fields(e, &cpu, ", Socket ID {socket:d}");
	}
}

static void describe_seconds(struct emitter *e, const char *label, const char *key, u64 time)
{
	emit_unsigned(e, NULL, key, time);
	emit_printf(e, "%s%" PRIu64 ".%06" PRIu64, label, time / NSEC_PER_SEC,
		    time % NSEC_PER_SEC / 1000);
}

static void describe_sample_time(struct dump_context *ctx, const struct fields *fields)
{
	const u64 first = fields_number(fields, "first"), last = fields_number(fields, "last");

	describe_seconds(ctx->emitter, "# time of first sample : ", "first", first);
	describe_seconds(ctx->emitter, "\n# time of last sample : ", "last", last);
	emit_printf(ctx->emitter, "\n# sample duration : %10.3f ms",
		    (double)(last - first) / NSEC_PER_MSEC);
}

static void describe_memory_nodes(struct dump_context *ctx, const struct fields *fields)
{
	struct emitter *e = ctx->emitter;
	struct fields node;

	for (emit_begin_list(e, &node, fields, "nodes"); emit_next_entry(e, &node);) {
		struct number_list blocks;

		emit_fields(e, &node, "\n#    {node}: ");
		blocks = number_list_begin(e, "blocks");
		number_list_add_bits(&blocks, fields_get(&node, "blocks")->bytes, sizeof(u64),
				     ctx->body.swap);
		number_list_end(&blocks);
	}
}

static void describe_clockid(struct dump_context *ctx, const struct fields *fields)
{
	emit_printf(ctx->emitter, "# clockid frequency: %" PRIu64 " MHz",
		    fields_number(fields, "resolution_ns") * 1000);
}

static void describe_bpf_programs(struct dump_context *ctx, const struct fields *fields)
{
	struct emitter *e = ctx->emitter;
	struct fields program, info;

	emit_text(e, fields_number(fields, "programs") ? "" : "# bpf_prog_info empty");
	for (emit_begin_list(e, &program, fields, "programs"); emit_next_entry(e, &program);) {
		/* An old kernel's info is shorter. Its missing fields print as zero or empty. */
		fields_enter(&info, &program, "info");
		fields_next(&info);
		emit_text(e, program.index ? "\n" : "");
		emit_unsigned(e, NULL, "prog_type", fields_number(&info, "prog_type"));
		emit_unsigned(e, "# bpf_prog_info ", "id", fields_number(&info, "id"));
		emit_bytes(e, ": bpf_prog_", "tag", fields_get(&info, "tag")->bytes);
		emit_padded(e, "_", "name", fields_get(&info, "name")->bytes);
	}
}

static void describe_no_btf(struct dump_context *ctx, const struct fields *fields)
{
	emit_text(ctx->emitter, fields_number(fields, "btfs") ? "" : "# btf info empty");
}

static void describe_compression(struct dump_context *ctx, const struct fields *fields)
{
	emit_string(ctx->emitter, "# compressed : ", "method",
		    fields_number(fields, "method") == COMPRESSION_ZSTD ? "Zstd" : "Unknown");
	emit_fields(ctx->emitter, fields, ", level = {level}, ratio = {ratio}{+mmap_len}");
}

static void describe_capabilities(struct dump_context *ctx, const struct fields *fields)
{
	emit_text(ctx->emitter, " pmu capabilities: ");
	emit_text(ctx->emitter, fields_number(fields, "capabilities") ? "" : "not available");
	emit_list(ctx->emitter, fields,
		  (struct list_template){ "capabilities", "", ", ", "{name}={value}" });
}

static void describe_pmu_capabilities(struct dump_context *ctx, const struct fields *fields)
{
	struct emitter *e = ctx->emitter;
	struct fields pmu;

	for (emit_begin_list(e, &pmu, fields, "pmus"); emit_next_entry(e, &pmu);) {
		emit_fields(e, &pmu, pmu.index ? "\n# {name}" : "# {name}");
		describe_capabilities(ctx, &pmu);
	}
}

static void describe_clock_data(struct dump_context *ctx, const struct fields *fields)
{
	static const char *const clocks[] = {
		"realtime",	  "monotonic",	     "process",		 "thread",
		"monotonic_raw",  "realtime_coarse", "monotonic_coarse", "boottime",
		"realtime_alarm", "boottime_alarm",  "sgi_cycle",	 "tai"
	};
	const u64 clock = fields_number(fields, "clockid"),
		  wall = fields_number(fields, "wall_time");
	char date[sizeof("YYYY-MM-DD hh:mm:ss")] = "";
	struct emitter *e = ctx->emitter;
	struct tm parts;

	if (gmtime_r(&(time_t){ (time_t)(wall / NSEC_PER_SEC) }, &parts))
		strftime(date, sizeof(date), "%F %T", &parts);
	emit_string(e, "# clockid: ", "clock", NAME_OR(clocks, clock, ""));
	emit_unsigned(e, " (", "clockid", clock);
	emit_printf(e, ")\n# reference time: %s UTC", date);
	describe_seconds(e, " = ", "wall_time", wall);
	describe_seconds(e, " (TOD) = ", "clock_time", fields_number(fields, "clock_time"));
}

static void describe_cpu_domains(struct dump_context *ctx, const struct fields *fields)
{
	static const struct list_template domains = {
		"domains",
		.entry = "\n# Domain : {domain}, name {name}, cpu map {mask}, cpu list {cpus}"
	};
	struct emitter *e = ctx->emitter;
	struct fields cpu;

	for (emit_begin_list(e, &cpu, fields, "cpus"); emit_next_entry(e, &cpu);) {
		emit_fields(e, &cpu, "\n# cpu : {cpu}");
		emit_list(e, &cpu, domains);
	}
}

static const struct description descriptions[NR_KNOWN_FEATURES] = {
	[FEATURE_TRACING_DATA] = { .describe = describe_tracing_data },
	[FEATURE_BUILD_ID] = { .describe = describe_build_ids },
	[FEATURE_HOSTNAME] = { "# hostname : {value}" },
	[FEATURE_OSRELEASE] = { "# os release : {value}" },
	[FEATURE_VERSION] = { "# perf version : {value}" },
	[FEATURE_ARCH] = { "# arch : {value}" },
	[FEATURE_NRCPUS] = { "# nrcpus online : {online}\n# nrcpus avail : {available}" },
	[FEATURE_CPUDESC] = { "# cpudesc : {value}" },
	[FEATURE_CPUID] = { "# cpuid : {value}" },
	[FEATURE_TOTAL_MEM] = { "# total memory : {kb} kB" },
	[FEATURE_CMDLINE] = { "# cmdline : ", { "argv", .entry = "{} " } },
	[FEATURE_EVENT_DESC] = { .describe = describe_event_desc },
	[FEATURE_CPU_TOPOLOGY] = { .describe = describe_cpu_topology },
	[FEATURE_NUMA_TOPOLOGY] = { "",
				    { "nodes", "", "\n",
				      "# node{node} meminfo  : total = {total_kb} kB, free = {free_kb} kB\n"
				      "# node{-node} cpu list : {cpus}" } },
	[FEATURE_BRANCH_STACK] = { "# contains samples with branch stack" },
	[FEATURE_PMU_MAPPINGS] = { "# pmu mappings: ", { "pmus", "", ", ", "{name} = {type}" } },
	[FEATURE_GROUP_DESC] = { "",
				 { "groups", "", "\n",
				   "# group: {name}, from event {leader}, events: {members}" } },
	[FEATURE_AUXTRACE] = { "# contains AUX area data (e.g. instruction trace)",
			       { "records", .entry = "{+offset}{+size}" } },
	[FEATURE_STAT] = { "# contains stat data" },
	[FEATURE_CACHE] = { "{+version}# CPU cache info:",
			    { "caches",
			      .entry =
				      "\n#  L{level}{+line_size}{+sets}{+ways} {kind} {size} [{cpus}]" } },
	[FEATURE_SAMPLE_TIME] = { .describe = describe_sample_time },
	[FEATURE_MEM_TOPOLOGY] = { "{+version}# memory nodes (nr {-nr_nodes}, block size 0x{block_size:x}):",
				   .describe = describe_memory_nodes },
	[FEATURE_CLOCKID] = { "{+resolution_ns}", .describe = describe_clockid },
	[FEATURE_DIR_FORMAT] = { "# directory data version : {version}" },
	[FEATURE_BPF_PROG_INFO] = { .describe = describe_bpf_programs },
	[FEATURE_BPF_BTF] = { "",
			      { "btfs", "", "\n", "# btf info of id {id}{+size}" },
			      describe_no_btf },
	[FEATURE_COMPRESSED] = { "{+version}", .describe = describe_compression },
	[FEATURE_CPU_PMU_CAPS] = { "# cpu", .describe = describe_capabilities },
	[FEATURE_CLOCK_DATA] = { "{+version}", .describe = describe_clock_data },
	[FEATURE_HYBRID_TOPOLOGY] = { "# hybrid cpu system:",
				      { "pmus", .entry = "\n# {name} cpu list : {cpus}" } },
	[FEATURE_PMU_CAPS] = { .describe = describe_pmu_capabilities },
	[FEATURE_CPU_DOMAIN_INFO] = { "# schedstat version\t: {version}\n# Maximum sched domains\t: {max_domains}",
				      .describe = describe_cpu_domains },
	[FEATURE_E_MACHINE] = { "# e_machine : {e_machine}\n#   e_flags : {e_flags}" },
	[FEATURE_CLN_SIZE] = { "# cacheline size: {bytes}" },
};

/* perf leaves a feature empty or short if it could not get the facts, so that is no damage. */
void describe_feature(struct dump_context *ctx, u64 id, struct cursor bytes)
{
	const char *name = feature_name(id);
	struct emitter *e = ctx->emitter;

	emit_unsigned(e, NULL, "feature_id", id);
	emit_string(e, NULL, "feature", name ? name : "UNKNOWN");
	ctx->feature_start = e->out->size;
	ctx->body = bytes;
	if (name) {
		describe_by_layout(ctx, &descriptions[id], feature_layout(id));
		if (!ctx->body.overrun)
			return;
	}
	e->out->size = ctx->feature_start;
	ctx->body = bytes;
	emit_printf(e, "# feature %" PRIu64 " (%s) : %zu bytes", id, name ? name : "unknown",
		    bytes.left);
	emit_bytes(e, NULL, "data", (struct span){ bytes.next, bytes.left });
}
