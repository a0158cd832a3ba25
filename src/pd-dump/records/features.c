/* Header features. Layouts: tools/perf/Documentation/perf.data-file-format.txt. */
#include <time.h>

#include "describe.h"
#include "format/build_id.h"

#define FEATURE_NRCPUS 7
#define BPF_PROG_NAME_OFFSET 64
#define BPF_PROG_NAME_SIZE 16

static struct span take_string(struct cursor *c)
{
	return cursor_array(c, cursor_u32(c), 1);
}

/* Runs the statement that follows for each of `count` entries, as an object in a list. */
#define FOR_EACH_ENTRY(ctx, key, i, count)                                                        \
	for (u64 i = (emit_open((ctx)->emitter, key, "["), 0), end_ = (count);                    \
	     i < end_ && !(ctx)->body.overrun ? (emit_open((ctx)->emitter, ELEMENT, "{"), true) : \
						(emit_close((ctx)->emitter, "]"), false);         \
	     emit_close((ctx)->emitter, "}"), i++)

/* What starts a line of a feature's text. */
static void begin_line(struct dump_context *ctx, const char *text)
{
	const struct buffer *out = ctx->emitter->out;

	if (out->size > ctx->feature_start)
		emit_text(ctx->emitter, "\n");
	emit_text(ctx->emitter, "# ");
	emit_text(ctx->emitter, text);
}

static void describe_strings(struct dump_context *ctx, const char *line, const char *key)
{
	emit_open(ctx->emitter, key, "[");
	for (u32 count = cursor_u32(&ctx->body); count && !ctx->body.overrun; count--) {
		begin_line(ctx, line);
		emit_padded(ctx->emitter, "", ELEMENT, take_string(&ctx->body));
	}
	emit_close(ctx->emitter, "]");
}

static void describe_build_ids(struct dump_context *ctx)
{
	struct record entry;

	emit_open(ctx->emitter, "build_ids", "[");
	while (build_id_table_next(&ctx->body, &entry)) {
		begin_line(ctx, "build id : ");
		emit_open(ctx->emitter, ELEMENT, "{");
		describe_build_id(ctx, &entry);
		emit_close(ctx->emitter, "}");
	}
	emit_close(ctx->emitter, "]");
}

static void describe_nrcpus(struct dump_context *ctx)
{
	const u32 available = cursor_u32(&ctx->body);

	emit_unsigned(ctx->emitter, "# nrcpus online : ", "online", cursor_u32(&ctx->body));
	emit_unsigned(ctx->emitter, "\n# nrcpus avail : ", "available", available);
}

static void describe_total_mem(struct dump_context *ctx)
{
	emit_unsigned(ctx->emitter, "# total memory : ", "kb", cursor_u64(&ctx->body));
	emit_text(ctx->emitter, " kB");
}

static void describe_cmdline(struct dump_context *ctx)
{
	emit_text(ctx->emitter, "# cmdline : ");
	emit_open(ctx->emitter, "argv", "[");
	for (u32 count = cursor_u32(&ctx->body); count && !ctx->body.overrun; count--) {
		emit_padded(ctx->emitter, "", ELEMENT, take_string(&ctx->body));
		emit_text(ctx->emitter, " ");
	}
	emit_close(ctx->emitter, "]");
}

static void describe_event_desc(struct dump_context *ctx)
{
	struct cursor *c = &ctx->body;
	const u32 count = cursor_u32(c), attr_size = cursor_u32(c);
	struct emitter *e = ctx->emitter;

	FOR_EACH_ENTRY(ctx, "events", i, count)
	{
		struct dump_context attr = *ctx;
		u32 nr_ids;

		cursor_bytes(c, MAX(attr_size, MIN_ATTR_SIZE));
		nr_ids = cursor_u32(c);
		begin_line(ctx, "event : ");
		emit_padded(e, "name = ", "name", take_string(c));
		emit_text(e, nr_ids ? ", , id = {" : ", ");
		emit_open(e, "ids", "[");
		for (u32 j = 0; j < nr_ids && !c->overrun; j++)
			emit_unsigned(e, j ? ", " : " ", ELEMENT, cursor_u64(c));
		emit_close(e, "]");
		emit_text(e, nr_ids ? " }" : "");
		describe_attr(&attr, attr_size);
	}
}

/* Each CPU's ids came later than the lists, and dies later still. */
static void describe_cpu_topology(struct dump_context *ctx)
{
	struct cursor *c = &ctx->body, nrcpus = header_cursor(ctx->header, FEATURE_NRCPUS), ids;
	const u32 count = cursor_u32(&nrcpus);
	struct span id_bytes;
	bool has_dies;

	describe_strings(ctx, "sibling sockets : ", "sockets");
	describe_strings(ctx, "sibling threads : ", "threads");
	if (!count || c->left / (2 * sizeof(u32)) < count)
		return;
	id_bytes = cursor_array(c, count, 2 * sizeof(u32));
	ids = cursor_over(id_bytes.data, id_bytes.size, c->swap);
	if ((has_dies = c->left > sizeof(u64)))
		describe_strings(ctx, "sibling dies    : ", "dies");
	FOR_EACH_ENTRY(ctx, "cpus", cpu, count)
	{
		emit_unsigned(ctx->emitter, "\n# CPU ", "cpu", cpu);
		emit_signed(ctx->emitter, ": Core ID ", "core", (s32)cursor_u32(&ids));
		if (has_dies)
			emit_signed(ctx->emitter, ", Die ID ", "die", (s32)cursor_u32(c));
		emit_signed(ctx->emitter, ", Socket ID ", "socket", (s32)cursor_u32(&ids));
	}
}

static void describe_numa_topology(struct dump_context *ctx)
{
	FOR_EACH_ENTRY(ctx, "nodes", i, cursor_u32(&ctx->body))
	{
		const u32 node = cursor_u32(&ctx->body);

		begin_line(ctx, "node");
		emit_unsigned(ctx->emitter, "", "node", node);
		emit_unsigned(ctx->emitter, " meminfo  : total = ", "total_kb",
			      cursor_u64(&ctx->body));
		emit_unsigned(ctx->emitter, " kB, free = ", "free_kb", cursor_u64(&ctx->body));
		emit_unsigned(ctx->emitter, " kB\n# node", NULL, node);
		emit_padded(ctx->emitter, " cpu list : ", "cpus", take_string(&ctx->body));
	}
}

static void describe_pmu_mappings(struct dump_context *ctx)
{
	emit_text(ctx->emitter, "# pmu mappings: ");
	FOR_EACH_ENTRY(ctx, "pmus", i, cursor_u32(&ctx->body))
	{
		const u32 type = cursor_u32(&ctx->body);

		emit_padded(ctx->emitter, i ? ", " : "", "name", take_string(&ctx->body));
		emit_unsigned(ctx->emitter, " = ", "type", type);
	}
}

static void describe_groups(struct dump_context *ctx)
{
	FOR_EACH_ENTRY(ctx, "groups", i, cursor_u32(&ctx->body))
	{
		begin_line(ctx, "group: ");
		emit_padded(ctx->emitter, "", "name", take_string(&ctx->body));
		emit_unsigned(ctx->emitter, ", from event ", "leader", cursor_u32(&ctx->body));
		emit_unsigned(ctx->emitter, ", events: ", "members", cursor_u32(&ctx->body));
	}
}

/* simpleperf leaves out the count. */
static void describe_auxtrace_index(struct dump_context *ctx)
{
	const size_t entry_size = 2 * sizeof(u64), count = ctx->body.left / entry_size;

	cursor_bytes(&ctx->body, ctx->body.left % entry_size);
	emit_text(ctx->emitter, "# contains AUX area data (e.g. instruction trace)");
	FOR_EACH_ENTRY(ctx, "records", i, count)
	{
		emit_unsigned(ctx->emitter, NULL, "offset", cursor_u64(&ctx->body));
		emit_unsigned(ctx->emitter, NULL, "size", cursor_u64(&ctx->body));
	}
}

static void describe_caches(struct dump_context *ctx)
{
	struct cursor *c = &ctx->body;

	emit_unsigned(ctx->emitter, NULL, "version", cursor_u32(c));
	emit_text(ctx->emitter, "# CPU cache info:");
	FOR_EACH_ENTRY(ctx, "caches", i, cursor_u32(c))
	{
		emit_unsigned(ctx->emitter, "\n#  L", "level", cursor_u32(c));
		emit_unsigned(ctx->emitter, NULL, "line_size", cursor_u32(c));
		emit_unsigned(ctx->emitter, NULL, "sets", cursor_u32(c));
		emit_unsigned(ctx->emitter, NULL, "ways", cursor_u32(c));
		emit_padded(ctx->emitter, " ", "kind", take_string(c));
		emit_padded(ctx->emitter, " ", "size", take_string(c));
		emit_padded(ctx->emitter, " [", "cpus", take_string(c));
		emit_text(ctx->emitter, "]");
	}
}

static void describe_seconds(struct emitter *e, const char *label, const char *key, u64 time)
{
	emit_unsigned(e, NULL, key, time);
	emit_printf(e, "%s%" PRIu64 ".%06" PRIu64, label, time / NSEC_PER_SEC,
		    time % NSEC_PER_SEC / 1000);
}

static void describe_sample_time(struct dump_context *ctx)
{
	const u64 first = cursor_u64(&ctx->body), last = cursor_u64(&ctx->body);

	describe_seconds(ctx->emitter, "# time of first sample : ", "first", first);
	describe_seconds(ctx->emitter, "\n# time of last sample : ", "last", last);
	emit_printf(ctx->emitter, "\n# sample duration : %10.3f ms",
		    (double)(last - first) / NSEC_PER_MSEC);
}

static void describe_mem_topology(struct dump_context *ctx)
{
	struct cursor *c = &ctx->body;
	const u64 version = cursor_u64(c), block_size = cursor_u64(c), count = cursor_u64(c);

	emit_unsigned(ctx->emitter, NULL, "version", version);
	emit_unsigned(ctx->emitter, "# memory nodes (nr ", NULL, count);
	emit_bare_hex(ctx->emitter, ", block size 0x", "block_size", block_size);
	emit_text(ctx->emitter, "):");
	FOR_EACH_ENTRY(ctx, "nodes", i, count)
	{
		struct number_list blocks = { ctx->emitter };

		emit_unsigned(ctx->emitter, "\n#    ", "node", cursor_u64(c));
		cursor_u64(c);
		emit_text(ctx->emitter, ": ");
		emit_open(ctx->emitter, "blocks", "[");
		for (u64 at = 0, nr_bits = cursor_u64(c); at < nr_bits && !c->overrun; at += 64)
			for (u64 bits = cursor_u64(c); bits; bits &= bits - 1)
				number_list_add(&blocks, (s64)at + __builtin_ctzll(bits));
		number_list_end(&blocks);
	}
}

static void describe_clockid(struct dump_context *ctx)
{
	const u64 resolution = cursor_u64(&ctx->body);

	emit_unsigned(ctx->emitter, NULL, "resolution_ns", resolution);
	emit_printf(ctx->emitter, "# clockid frequency: %" PRIu64 " MHz", resolution * 1000);
}

static void describe_dir_format(struct dump_context *ctx)
{
	emit_unsigned(ctx->emitter, "# directory data version : ", "version",
		      cursor_u64(&ctx->body));
}

/* u32 info size, u32 data size, u64 arrays; a struct bpf_prog_info; the data */
static void describe_bpf_programs(struct dump_context *ctx)
{
	struct cursor *c = &ctx->body;
	const u32 count = cursor_u32(c);

	emit_text(ctx->emitter, count ? "" : "# bpf_prog_info empty");
	FOR_EACH_ENTRY(ctx, "programs", i, count)
	{
		const u32 info_size = cursor_u32(c), data_size = cursor_u32(c);
		const struct span bytes = (cursor_u64(c), cursor_array(c, info_size, 1));
		struct cursor info = cursor_over(bytes.data, bytes.size, c->swap);

		begin_line(ctx, "bpf_prog_info ");
		emit_unsigned(ctx->emitter, NULL, "prog_type", cursor_u32(&info));
		emit_unsigned(ctx->emitter, "", "id", cursor_u32(&info));
		emit_bytes(ctx->emitter, ": bpf_prog_", "tag", cursor_array(&info, sizeof(u64), 1));
		cursor_bytes(&info, BPF_PROG_NAME_OFFSET - 2 * sizeof(u64));
		emit_padded(ctx->emitter, "_", "name", cursor_array(&info, BPF_PROG_NAME_SIZE, 1));
		cursor_bytes(c, data_size);
	}
}

static void describe_btf(struct dump_context *ctx)
{
	const u32 count = cursor_u32(&ctx->body);

	emit_text(ctx->emitter, count ? "" : "# btf info empty");
	FOR_EACH_ENTRY(ctx, "btfs", i, count)
	{
		begin_line(ctx, "btf info of id ");
		emit_unsigned(ctx->emitter, "", "id", cursor_u32(&ctx->body));
		emit_unsigned(ctx->emitter, NULL, "size", take_string(&ctx->body).size);
	}
}

static void describe_compression(struct dump_context *ctx)
{
	struct cursor *c = &ctx->body;

	emit_unsigned(ctx->emitter, NULL, "version", cursor_u32(c));
	emit_string(ctx->emitter, "# compressed : ", "method",
		    cursor_u32(c) == 1 ? "Zstd" : "Unknown");
	emit_unsigned(ctx->emitter, ", level = ", "level", cursor_u32(c));
	emit_unsigned(ctx->emitter, ", ratio = ", "ratio", cursor_u32(c));
	emit_unsigned(ctx->emitter, NULL, "mmap_len", cursor_u32(c));
}

static void describe_capabilities(struct dump_context *ctx)
{
	const u32 count = cursor_u32(&ctx->body);

	emit_text(ctx->emitter, count ? " pmu capabilities: " : " pmu capabilities: not available");
	FOR_EACH_ENTRY(ctx, "capabilities", i, count)
	{
		emit_padded(ctx->emitter, i ? ", " : "", "name", take_string(&ctx->body));
		emit_padded(ctx->emitter, "=", "value", take_string(&ctx->body));
	}
}

static void describe_cpu_capabilities(struct dump_context *ctx)
{
	emit_text(ctx->emitter, "# cpu");
	describe_capabilities(ctx);
}

/* Each PMU's name follows its capabilities. */
static void describe_pmu_capabilities(struct dump_context *ctx)
{
	FOR_EACH_ENTRY(ctx, "pmus", i, cursor_u32(&ctx->body))
	{
		struct cursor ahead = ctx->body;

		for (u64 count = 2 * (u64)cursor_u32(&ahead); count && !ahead.overrun; count--)
			take_string(&ahead);
		begin_line(ctx, "");
		emit_padded(ctx->emitter, "", "name", take_string(&ahead));
		describe_capabilities(ctx);
		ctx->body = ahead;
	}
}

static void describe_clock_data(struct dump_context *ctx)
{
	struct cursor *c = &ctx->body;
	const u32 version = cursor_u32(c), clock = cursor_u32(c);
	const u64 wall = cursor_u64(c), reading = cursor_u64(c);
	const struct span name = nth_word(
		"realtime monotonic process thread monotonic_raw realtime_coarse monotonic_coarse "
		"boottime realtime_alarm boottime_alarm sgi_cycle tai",
		clock);
	char date[sizeof("YYYY-MM-DD hh:mm:ss")] = "";
	struct tm parts;

	if (gmtime_r(&(time_t){ (time_t)(wall / NSEC_PER_SEC) }, &parts))
		strftime(date, sizeof(date), "%F %T", &parts);
	emit_unsigned(ctx->emitter, NULL, "version", version);
	emit_padded(ctx->emitter, "# clockid: ", "clock", name);
	emit_unsigned(ctx->emitter, " (", "clockid", clock);
	emit_printf(ctx->emitter, ")\n# reference time: %s UTC", date);
	describe_seconds(ctx->emitter, " = ", "wall_time", wall);
	describe_seconds(ctx->emitter, " (TOD) = ", "clock_time", reading);
}

static void describe_hybrid_topology(struct dump_context *ctx)
{
	emit_text(ctx->emitter, "# hybrid cpu system:");
	FOR_EACH_ENTRY(ctx, "pmus", i, cursor_u32(&ctx->body))
	{
		emit_padded(ctx->emitter, "\n# ", "name", take_string(&ctx->body));
		emit_padded(ctx->emitter, " cpu list : ", "cpus", take_string(&ctx->body));
	}
}

static void describe_domains(struct dump_context *ctx, u32 version)
{
	FOR_EACH_ENTRY(ctx, "domains", i, cursor_u32(&ctx->body))
	{
		emit_unsigned(ctx->emitter, "\n# Domain : ", "domain", cursor_u32(&ctx->body));
		if (version >= 17)
			emit_padded(ctx->emitter, ", name ", "name", take_string(&ctx->body));
		emit_padded(ctx->emitter, ", cpu map ", "mask", take_string(&ctx->body));
		emit_padded(ctx->emitter, ", cpu list ", "cpus", take_string(&ctx->body));
	}
}

static void describe_cpu_domains(struct dump_context *ctx)
{
	const u32 version = cursor_u32(&ctx->body);

	emit_unsigned(ctx->emitter, "# schedstat version\t: ", "version", version);
	emit_unsigned(ctx->emitter, "\n# Maximum sched domains\t: ", "max_domains",
		      cursor_u32(&ctx->body));
	emit_open(ctx->emitter, "cpus", "[");
	while (ctx->body.left >= 2 * sizeof(u32)) {
		emit_open(ctx->emitter, ELEMENT, "{");
		emit_unsigned(ctx->emitter, "\n# cpu : ", "cpu", cursor_u32(&ctx->body));
		describe_domains(ctx, version);
		emit_close(ctx->emitter, "}");
	}
	emit_close(ctx->emitter, "]");
}

static void describe_e_machine(struct dump_context *ctx)
{
	emit_unsigned(ctx->emitter, "# e_machine : ", "e_machine", cursor_u32(&ctx->body));
	emit_unsigned(ctx->emitter, "\n#   e_flags : ", "e_flags", cursor_u32(&ctx->body));
}

static void describe_line_size(struct dump_context *ctx)
{
	emit_unsigned(ctx->emitter, "# cacheline size: ", "bytes", cursor_u32(&ctx->body));
}

static void describe_string(struct dump_context *ctx)
{
	emit_padded(ctx->emitter, "", "value", take_string(&ctx->body));
}

static void describe_size(struct dump_context *ctx)
{
	emit_unsigned(ctx->emitter, "", "data_size", ctx->body.left);
}

static const struct {
	const char *name;
	describer *describe; /* NULL if it is empty */
	const char *label;
} features[NR_KNOWN_FEATURES] = {
	[1] = { "TRACING_DATA", describe_size, "# bytes of tracing data : " },
	{ "BUILD_ID", describe_build_ids },
	{ "HOSTNAME", describe_string, "# hostname : " },
	{ "OSRELEASE", describe_string, "# os release : " },
	{ "VERSION", describe_string, "# perf version : " },
	{ "ARCH", describe_string, "# arch : " },
	{ "NRCPUS", describe_nrcpus },
	{ "CPUDESC", describe_string, "# cpudesc : " },
	{ "CPUID", describe_string, "# cpuid : " },
	{ "TOTAL_MEM", describe_total_mem },
	{ "CMDLINE", describe_cmdline },
	{ "EVENT_DESC", describe_event_desc },
	{ "CPU_TOPOLOGY", describe_cpu_topology },
	{ "NUMA_TOPOLOGY", describe_numa_topology },
	{ "BRANCH_STACK", NULL, "# contains samples with branch stack" },
	{ "PMU_MAPPINGS", describe_pmu_mappings },
	{ "GROUP_DESC", describe_groups },
	{ "AUXTRACE", describe_auxtrace_index },
	{ "STAT", NULL, "# contains stat data" },
	{ "CACHE", describe_caches },
	{ "SAMPLE_TIME", describe_sample_time },
	{ "MEM_TOPOLOGY", describe_mem_topology },
	{ "CLOCKID", describe_clockid },
	{ "DIR_FORMAT", describe_dir_format },
	{ "BPF_PROG_INFO", describe_bpf_programs },
	{ "BPF_BTF", describe_btf },
	{ "COMPRESSED", describe_compression },
	{ "CPU_PMU_CAPS", describe_cpu_capabilities },
	{ "CLOCK_DATA", describe_clock_data },
	{ "HYBRID_TOPOLOGY", describe_hybrid_topology },
	{ "PMU_CAPS", describe_pmu_capabilities },
	{ "CPU_DOMAIN_INFO", describe_cpu_domains },
	{ "E_MACHINE", describe_e_machine },
	{ "CLN_SIZE", describe_line_size },
};

/* perf leaves a feature empty, or cut short, if it could not find out. That is no damage. */
void describe_feature(struct dump_context *ctx, u64 id)
{
	const char *name = id < NR_KNOWN_FEATURES ? features[id].name : NULL;
	const struct cursor start = ctx->body;
	struct emitter *e = ctx->emitter;

	emit_unsigned(e, NULL, "feature_id", id);
	emit_string(e, NULL, "feature", name ? name : "UNKNOWN");
	ctx->feature_start = e->out->size;
	if (name) {
		emit_text(e, features[id].label);
		if (features[id].describe)
			features[id].describe(ctx);
		if (!ctx->body.overrun)
			return;
	}
	e->out->size = ctx->feature_start;
	ctx->body = start;
	emit_printf(e, "# feature %" PRIu64 " (%s) : %zu bytes", id, name ? name : "unknown",
		    start.left);
	emit_bytes(e, NULL, "data", cursor_array(&ctx->body, start.left, 1));
}
