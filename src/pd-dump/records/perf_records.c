/* The records that perf adds. Layouts: tools/lib/perf/include/perf/event.h. */
#include <math.h>

#include "base/alloc.h"
#include "describe.h"
#include "format/build_id.h"

#define COMM_SIZE 16
#define ERROR_MESSAGE_SIZE 64
#define BPF_KEY_SIZE 64
#define BPF_VALUE_SIZE 256

static void describe_attr_record(struct dump_context *ctx)
{
	struct cursor *c = &ctx->body;

	describe_attr(ctx, c->left < MIN_ATTR_SIZE ? MIN_ATTR_SIZE :
						     attr_declared_size(c->next, c->swap));
	emit_open(ctx->emitter, "ids", "[");
	for (const char *label = "\n... ids: "; c->left >= sizeof(u64); label = ", ")
		emit_unsigned(ctx->emitter, label, ELEMENT, cursor_u64(c));
	emit_close(ctx->emitter, "]");
}

static void describe_event_type(struct dump_context *ctx)
{
	emit_hex(ctx->emitter, "\n... config ", "config", cursor_u64(&ctx->body));
	emit_padded(ctx->emitter, ", name ", "name", cursor_array(&ctx->body, ctx->body.left, 1));
}

static void describe_tracing_data(struct dump_context *ctx)
{
	emit_unsigned(ctx->emitter, "\n... size ", "data_size", cursor_u32(&ctx->body));
}

void describe_build_id(struct dump_context *ctx, const struct record *entry)
{
	struct build_id_entry decoded;

	if (!build_id_entry_decode(entry, &decoded)) {
		cursor_fail(&ctx->body);
		return;
	}
	emit_string(ctx->emitter, "", "build_id", build_id_hex(&decoded.id).text);
	emit_signed(ctx->emitter, " pid ", "pid", decoded.machine);
	emit_flag(ctx->emitter, " kernel", "kernel", cpumode_is_kernel(decoded.cpumode));
	emit_string(ctx->emitter, " ", "filename", decoded.path);
}

static void describe_build_id_record(struct dump_context *ctx)
{
	emit_text(ctx->emitter, "\n... ");
	describe_build_id(ctx, ctx->rec);
}

static void describe_nothing(struct dump_context *ctx)
{
}

static void describe_id_index(struct dump_context *ctx)
{
	const struct id_index index = id_index_decode(ctx->rec);
	struct emitter *e = ctx->emitter;

	if (cursor_u64(&ctx->body) != index.count)
		cursor_fail(&ctx->body);
	emit_unsigned(e, " nr: ", NULL, index.count);
	emit_open(e, "entries", "[");
	for (size_t i = 0; i < index.count; i++) {
		const struct id_index_entry entry = id_index_entry(&index, i);

		emit_open(e, ELEMENT, "{");
		emit_unsigned(e, "\n ... id: ", "id", entry.id);
		emit_unsigned(e, "  idx: ", "idx", entry.idx);
		emit_signed(e, "  cpu: ", "cpu", entry.cpu);
		emit_signed(e, "  tid: ", "tid", entry.tid);
		if (index.origins.size) {
			emit_signed(e, "  machine_pid: ", "machine_pid", entry.origin.machine);
			emit_signed(e, "  vcpu: ", "vcpu", entry.origin.vcpu);
		}
		emit_close(e, "}");
	}
	emit_close(e, "]");
}

static void describe_auxtrace_info(struct dump_context *ctx)
{
	emit_unsigned(ctx->emitter, " type: ", "auxtrace_type", cursor_u32(&ctx->body));
	cursor_u32(&ctx->body);
	emit_open(ctx->emitter, "priv", "[");
	for (const char *label = "\n... priv: "; ctx->body.left >= sizeof(u64); label = " ")
		emit_hex(ctx->emitter, label, ELEMENT, cursor_u64(&ctx->body));
	emit_close(ctx->emitter, "]");
}

static void describe_auxtrace(struct dump_context *ctx)
{
	struct cursor *c = &ctx->body;

	emit_hex(ctx->emitter, " size: ", "aux_size", cursor_u64(c));
	emit_hex(ctx->emitter, "  offset: ", "aux_offset", cursor_u64(c));
	emit_hex(ctx->emitter, "  ref: ", "reference", cursor_u64(c));
	emit_unsigned(ctx->emitter, "  idx: ", "idx", cursor_u32(c));
	emit_signed(ctx->emitter, "  tid: ", "tid", (s32)cursor_u32(c));
	emit_signed(ctx->emitter, "  cpu: ", "cpu", (s32)cursor_u32(c));
}

/* Format 1 added the time, and 2 the guest. */
static void describe_auxtrace_error(struct dump_context *ctx)
{
	struct cursor *c = &ctx->body;
	struct emitter *e = ctx->emitter;
	const u32 type = cursor_u32(c), code = cursor_u32(c);
	const s32 cpu = (s32)cursor_u32(c), pid = (s32)cursor_u32(c), tid = (s32)cursor_u32(c);
	const u32 format = cursor_u32(c);
	const u64 ip = cursor_u64(c), time = format ? cursor_u64(c) : 0;
	const struct span message = cursor_array(c, MIN(c->left, ERROR_MESSAGE_SIZE), 1);
	const pid_t machine = format >= 2 ? (pid_t)cursor_u32(c) : 0;

	emit_text(e, type == 1 ? " instruction trace" : " unknown AUX");
	emit_unsigned(e, " error type ", "error_type", type);
	emit_unsigned(e, NULL, "error_time", time);
	emit_printf(e, time ? " time %" PRIu64 ".%09" PRIu64 : " time 0", time / NSEC_PER_SEC,
		    time % NSEC_PER_SEC);
	if (machine) {
		emit_signed(e, " machine_pid ", "machine_pid", machine);
		emit_signed(e, " vcpu ", "vcpu", (s32)cursor_u32(c));
	}
	emit_signed(e, " cpu ", "cpu", cpu);
	emit_signed(e, " pid ", "pid", pid);
	emit_signed(e, " tid ", "tid", tid);
	emit_hex(e, " ip ", "ip", ip);
	emit_unsigned(e, " code ", "code", code);
	emit_padded(e, ": ", "message", message);
}

static void describe_thread_map(struct dump_context *ctx)
{
	const u64 count = cursor_u64(&ctx->body);
	struct emitter *e = ctx->emitter;

	emit_unsigned(e, " nr: ", NULL, count);
	emit_text(e, count > 1 ? " threads: " : " thread: ");
	emit_open(e, "threads", "[");
	for (u64 i = 0; i < count && !ctx->body.overrun; i++) {
		emit_open(e, ELEMENT, "{");
		emit_signed(e, i ? ", " : "", "tid", (pid_t)cursor_u64(&ctx->body));
		emit_padded(e, NULL, "comm", cursor_array(&ctx->body, COMM_SIZE, 1));
		emit_close(e, "}");
	}
	emit_close(e, "]");
}

static void add_cpu_mask(struct number_list *cpus, struct cursor *c)
{
	const u16 count = cursor_u16(c), word_size = cursor_u16(c);
	const bool is_wide = word_size == sizeof(u64);

	if (is_wide)
		cursor_u32(c);
	else if (word_size != sizeof(u32))
		cursor_fail(c);
	for (s64 word = 0; word < count && !c->overrun; word++)
		for (u64 bits = is_wide ? cursor_u64(c) : cursor_u32(c); bits; bits &= bits - 1)
			number_list_add(cpus, word * word_size * 8 + __builtin_ctzll(bits));
}

/* -1 stands for any CPU. */
static void describe_cpus(struct dump_context *ctx)
{
	enum {
		LIST,
		MASK,
		RANGE
	};
	struct number_list cpus = { ctx->emitter };
	struct cursor *c = &ctx->body;
	const u16 kind = cursor_u16(c);

	emit_open(ctx->emitter, "cpus", "[");
	if (kind == LIST) {
		for (u16 count = cursor_u16(c); count && !c->overrun; count--)
			number_list_add(&cpus, (int16_t)cursor_u16(c));
	} else if (kind == MASK) {
		add_cpu_mask(&cpus, c);
	} else if (kind == RANGE) {
		const u8 *has_any = cursor_bytes(c, 2);

		if (has_any && *has_any)
			number_list_add(&cpus, -1);
		for (int cpu = cursor_u16(c), last = (int16_t)cursor_u16(c); cpu <= last; cpu++)
			number_list_add(&cpus, cpu);
	} else {
		cursor_fail(c);
	}
	number_list_end(&cpus);
}

static void describe_cpu_map(struct dump_context *ctx)
{
	emit_text(ctx->emitter, ": ");
	describe_cpus(ctx);
}

static void describe_stat_config(struct dump_context *ctx)
{
	struct emitter *e = ctx->emitter;

	emit_open(e, "terms", "[");
	for (u64 count = cursor_u64(&ctx->body); count && !ctx->body.overrun; count--) {
		const u64 tag = cursor_u64(&ctx->body);
		const struct span name = nth_word("aggr_mode interval scale aggr_level", tag);

		emit_open(e, ELEMENT, "{");
		emit_unsigned(e, NULL, "tag", tag);
		emit_padded(e, NULL, "name", name);
		emit_printf(e, "\n... %-9.*s", (int)name.size, name.data);
		emit_unsigned(e, " ", "value", cursor_u64(&ctx->body));
		emit_close(e, "}");
	}
	emit_close(e, "]");
}

static void describe_stat(struct dump_context *ctx)
{
	emit_unsigned(ctx->emitter, "\n... id ", "id", cursor_u64(&ctx->body));
	emit_signed(ctx->emitter, ", cpu ", "cpu", (s32)cursor_u32(&ctx->body));
	emit_signed(ctx->emitter, ", thread ", "thread", (s32)cursor_u32(&ctx->body));
	emit_unsigned(ctx->emitter, "\n... value ", "value", cursor_u64(&ctx->body));
	emit_unsigned(ctx->emitter, ", enabled ", "enabled", cursor_u64(&ctx->body));
	emit_unsigned(ctx->emitter, ", running ", "running", cursor_u64(&ctx->body));
}

static void describe_stat_round(struct dump_context *ctx)
{
	const bool is_final = cursor_u64(&ctx->body);

	emit_unsigned(ctx->emitter, "\n... time ", "round_time", cursor_u64(&ctx->body));
	emit_string(ctx->emitter, ", type ", "round_type", is_final ? "FINAL" : "INTERVAL");
}

static void describe_scale(struct emitter *e, u64 bits)
{
	double scale;

	memcpy(&scale, &bits, sizeof(scale));
	if (e->is_json && !isfinite(scale))
		emit_null(e, "scale");
	else if (emit_name(e, "\n... scale: ", "scale"))
		buffer_printf(e->out, e->is_json ? "%.17g" : "%f", scale);
}

static void describe_event_update(struct dump_context *ctx)
{
	enum {
		UNIT,
		SCALE,
		NAME,
		CPUS
	};
	const u64 kind = cursor_u64(&ctx->body);
	struct emitter *e = ctx->emitter;

	emit_unsigned(e, "\n... id:    ", "id", cursor_u64(&ctx->body));
	if (kind == UNIT) {
		emit_string(e, "\n... unit:  ", "unit", cursor_string(&ctx->body));
	} else if (kind == SCALE) {
		describe_scale(e, cursor_u64(&ctx->body));
	} else if (kind == NAME) {
		emit_padded(e, "\n... name:  ", "name",
			    cursor_array(&ctx->body, ctx->body.left, 1));
	} else if (kind == CPUS) {
		emit_text(e, "\n... ");
		describe_cpus(ctx);
	} else {
		emit_unsigned(e, "\n... unknown type ", "update_type", kind);
	}
}

static void describe_time_conv(struct dump_context *ctx)
{
	struct cursor *c = &ctx->body;
	struct emitter *e = ctx->emitter;
	const u8 *capabilities;
	u64 zero;

	emit_unsigned(e, "\n... Time Shift      ", "time_shift", cursor_u64(c));
	emit_unsigned(e, "\n... Time Multiplier ", "time_mult", cursor_u64(c));
	emit_unsigned(e, "\n... Time Zero       ", NULL, zero = cursor_u64(c));
	emit_signed(e, NULL, "time_zero", (s64)zero);
	if (!c->left)
		return;
	emit_unsigned(e, "\n... Time Cycles     ", "time_cycles", cursor_u64(c));
	emit_hex(e, "\n... Time Mask       ", "time_mask", cursor_u64(c));
	if (!(capabilities = cursor_bytes(c, 2)))
		return;
	emit_unsigned(e, "\n... Cap Time Zero   ", "cap_user_time_zero", capabilities[0]);
	emit_unsigned(e, "\n... Cap Time Short  ", "cap_user_time_short", capabilities[1]);
}

static void describe_feature_record(struct dump_context *ctx)
{
	const u64 id = cursor_u64(&ctx->body);

	if (!ctx->body.left && !feature_may_be_empty(id)) {
		emit_unsigned(ctx->emitter, NULL, "feature_id", id);
		emit_flag(ctx->emitter, NULL, "end_marker", true);
		return;
	}
	emit_text(ctx->emitter, ", ");
	describe_feature(ctx, id);
}

/* The name has had two sizes, and only the record's size tells which. */
static void describe_bpf_metadata(struct dump_context *ctx)
{
	struct cursor *c = &ctx->body;
	const size_t old_size = 256, entry_size = BPF_KEY_SIZE + BPF_VALUE_SIZE;
	const bool is_old = (c->left - old_size - sizeof(u64)) % entry_size == 0;
	struct emitter *e = ctx->emitter;

	emit_padded(e, " prog ", "prog_name", cursor_array(c, is_old ? old_size : 2 * old_size, 1));
	emit_open(e, "entries", "[");
	for (u64 i = 0, count = cursor_u64(c); i < count && !c->overrun; i++) {
		const struct span key = cursor_array(c, BPF_KEY_SIZE, 1);
		const size_t length = key.size ? strnlen((const char *)key.data, key.size) : 0;

		emit_open(e, ELEMENT, "{");
		emit_printf(e, "\n  entry %" PRIu64 ": %*s", i, MAX(20 - (int)length, 0), "");
		emit_padded(e, "", "key", key);
		emit_padded(e, " = ", "value", cursor_array(c, BPF_VALUE_SIZE, 1));
		emit_close(e, "}");
	}
	emit_close(e, "]");
}

/* The counters are those of a line of /proc/schedstat of that version, in its order. */
static void describe_schedstat(struct dump_context *ctx)
{
	const bool is_cpu = ctx->rec->type == RECORD_SCHEDSTAT_CPU;
	struct cursor *c = &ctx->body;
	struct emitter *e = ctx->emitter;
	size_t nr_narrow;
	u16 version, domain;

	emit_unsigned(e, NULL, "stat_time", cursor_u64(c));
	emit_unsigned(e, is_cpu ? "\ncpu" : NULL, "cpu", cursor_u32(c));
	emit_unsigned(e, NULL, "version", version = cursor_u16(c));
	domain = cursor_u16(c);
	if (!is_cpu)
		emit_unsigned(e, "\ndomain", "domain", domain);
	nr_narrow = is_cpu ? 6 : version < 17 ? 36 : 45;
	emit_open(e, "counters", "[");
	for (size_t i = 0; i < nr_narrow + (is_cpu ? 3 : 0); i++)
		emit_unsigned(e, " ", ELEMENT, i < nr_narrow ? cursor_u32(c) : cursor_u64(c));
	emit_close(e, "]");
}

describer *perf_record_describer(u32 type)
{
	/* The reader unpacks the compressed ones. */
	static describer *const describers[] = {
		[RECORD_ATTR] = describe_attr_record,
		[RECORD_EVENT_TYPE] = describe_event_type,
		[RECORD_TRACING_DATA] = describe_tracing_data,
		[RECORD_BUILD_ID] = describe_build_id_record,
		[RECORD_FINISHED_ROUND] = describe_nothing,
		[RECORD_ID_INDEX] = describe_id_index,
		[RECORD_AUXTRACE_INFO] = describe_auxtrace_info,
		[RECORD_AUXTRACE] = describe_auxtrace,
		[RECORD_AUXTRACE_ERROR] = describe_auxtrace_error,
		[RECORD_THREAD_MAP] = describe_thread_map,
		[RECORD_CPU_MAP] = describe_cpu_map,
		[RECORD_STAT_CONFIG] = describe_stat_config,
		[RECORD_STAT] = describe_stat,
		[RECORD_STAT_ROUND] = describe_stat_round,
		[RECORD_EVENT_UPDATE] = describe_event_update,
		[RECORD_TIME_CONV] = describe_time_conv,
		[RECORD_FEATURE] = describe_feature_record,
		[RECORD_FINISHED_INIT] = describe_nothing,
		[RECORD_BPF_METADATA] = describe_bpf_metadata,
		[RECORD_SCHEDSTAT_CPU] = describe_schedstat,
		[RECORD_SCHEDSTAT_DOMAIN] = describe_schedstat,
	};

	return type < ARRAY_SIZE(describers) ? describers[type] : NULL;
}
