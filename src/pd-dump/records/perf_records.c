/* How perf report -D prints the records that perf adds. */
#include <math.h>

#include "describe.h"
#include "format/build_id.h"
#include "number_list.h"

#define AUXTRACE_ERROR_ITRACE 1

static void describe_attr_record(struct dump_context *ctx, const struct fields *fields)
{
	struct fields attr;

	if (dump_enter(ctx, &attr, fields, "attr"))
		describe_attr(ctx->emitter, &attr);
	emit_list(ctx->emitter, fields, (struct list_template){ "ids", "\n... ids: ", ", ", "{}" });
}

void describe_build_id(struct emitter *e, const struct fields *fields, u16 misc)
{
	const struct span bytes = fields_get(fields, "build_id")->bytes;
	const struct build_id id = build_id_from(
		bytes.data,
		misc & MISC_BUILD_ID_SIZE ? fields_number(fields, "build_id_size") : bytes.size);

	emit_string(e, "", "build_id", build_id_hex(&id).text);
	emit_fields(e, fields, " pid {pid:d}");
	emit_flag(e, " kernel", "kernel", cpumode_is_kernel(misc & MISC_CPUMODE));
	emit_fields(e, fields, " {filename}");
}

static void describe_build_id_record(struct dump_context *ctx, const struct fields *fields)
{
	describe_build_id(ctx->emitter, fields, ctx->rec->misc);
}

static void describe_id_index(struct dump_context *ctx, const struct fields *fields)
{
	struct emitter *e = ctx->emitter;
	struct fields entry, origin;

	fields_enter(&origin, fields, "origins");
	for (emit_begin_list(e, &entry, fields, "entries"); emit_next_entry(e, &entry);) {
		emit_fields(e, &entry, "\n ... id: {id}  idx: {idx}  cpu: {cpu:l}  tid: {tid:l}");
		if (fields_next(&origin))
			emit_fields(e, &origin, "  machine_pid: {machine_pid:d}  vcpu: {vcpu:d}");
	}
}

static void describe_auxtrace_error(struct dump_context *ctx, const struct fields *fields)
{
	const u64 time = fields_number(fields, "error_time"),
		  type = fields_number(fields, "error_type");
	struct emitter *e = ctx->emitter;

	emit_text(e, type == AUXTRACE_ERROR_ITRACE ? " instruction trace" : " unknown AUX");
	emit_unsigned(e, " error type ", "error_type", type);
	emit_unsigned(e, NULL, "error_time", time);
	emit_printf(e, time ? " time %" PRIu64 ".%09" PRIu64 : " time 0", time / NSEC_PER_SEC,
		    time % NSEC_PER_SEC);
	if (fields_number(fields, "machine_pid"))
		emit_fields(e, fields, " machine_pid {machine_pid:d} vcpu {vcpu:d}");
	emit_fields(e, fields,
		    " cpu {cpu:d} pid {pid:d} tid {tid:d} ip {ip:#} code {code}: {message}");
}

static void describe_thread_map(struct dump_context *ctx, const struct fields *fields)
{
	emit_text(ctx->emitter, fields_number(fields, "threads") > 1 ? " threads: " : " thread: ");
	emit_list(ctx->emitter, fields,
		  (struct list_template){ "threads", "", ", ", "{tid:d}{+comm}" });
}

/* In a CPU map, -1 stands for any CPU. */
static void describe_cpu_map(struct dump_context *ctx, const struct fields *map)
{
	struct number_list cpus = number_list_begin(ctx->emitter, "cpus");
	struct fields entry;

	switch (map->variant) {
	case CPU_MAP_LIST:
		for (fields_enter(&entry, map, "cpus"); fields_next(&entry);)
			number_list_add(&cpus, (int16_t)fields_number(&entry, ""));
		break;
	case CPU_MAP_MASK:
		number_list_add_bits(&cpus, fields_get(map, "mask")->bytes,
				     fields_number(map, "word_size"), ctx->body.swap);
		break;
	case CPU_MAP_RANGE:
		if (fields_number(map, "any_cpu"))
			number_list_add(&cpus, -1);
		for (int cpu = (u16)fields_number(map, "first"),
			 last = (int16_t)fields_number(map, "last");
		     cpu <= last; cpu++)
			number_list_add(&cpus, cpu);
		break;
	default:
		cursor_fail(&ctx->body);
	}
	number_list_end(&cpus);
}

static void describe_stat_config(struct dump_context *ctx, const struct fields *fields)
{
	static const char *const names[] = { "aggr_mode", "interval", "scale", "aggr_level" };
	struct emitter *e = ctx->emitter;
	struct fields term;

	for (emit_begin_list(e, &term, fields, "terms"); emit_next_entry(e, &term);) {
		const u64 tag = fields_number(&term, "tag");

		emit_unsigned(e, NULL, "tag", tag);
		emit_string(e, NULL, "name", NAME_OR(names, tag, ""));
		emit_printf(e, "\n... %-9s", NAME_OR(names, tag, ""));
		emit_fields(e, &term, " {value}");
	}
}

static void describe_stat_round(struct dump_context *ctx, const struct fields *fields)
{
	emit_string(ctx->emitter, ", type ", "round_type",
		    fields_number(fields, "is_final") ? "FINAL" : "INTERVAL");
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

static void describe_event_update(struct dump_context *ctx, const struct fields *fields)
{
	struct fields map;

	if (fields->variant == EVENT_UPDATE_SCALE) {
		describe_scale(ctx->emitter, fields_number(fields, "scale"));
	} else if (fields->variant == EVENT_UPDATE_CPUS) {
		emit_text(ctx->emitter, "\n... ");
		if (dump_enter(ctx, &map, fields, "cpus"))
			describe_cpu_map(ctx, &map);
	} else if (fields->variant > EVENT_UPDATE_CPUS) {
		emit_fields(ctx->emitter, fields, "\n... unknown type {update_type}");
	}
}

static void describe_feature_record(struct dump_context *ctx, const struct fields *fields)
{
	const struct span data = fields_get(fields, "data")->bytes;
	const u64 id = fields_number(fields, "feature_id");

	if (!data.size && !feature_may_be_empty(id)) {
		emit_unsigned(ctx->emitter, NULL, "feature_id", id);
		emit_flag(ctx->emitter, NULL, "end_marker", true);
		return;
	}
	emit_text(ctx->emitter, ", ");
	describe_feature(ctx, id, cursor_over(data.data, data.size, ctx->body.swap));
}

static void describe_bpf_metadata(struct dump_context *ctx, const struct fields *fields)
{
	struct emitter *e = ctx->emitter;
	struct fields entry;

	for (emit_begin_list(e, &entry, fields, "entries"); emit_next_entry(e, &entry);) {
		const int length = (int)fields_get(&entry, "key")->bytes.size;

		emit_printf(e, "\n  entry %" PRIu64 ": %*s", entry.index, MAX(20 - length, 0), "");
		emit_fields(e, &entry, "{key} = {value}");
	}
}

/* The compressed records are missing because the reader unpacks them. */
const struct description perf_descriptions[NR_RECORD_TYPES] = {
	[RECORD_ATTR] = { .describe = describe_attr_record },
	[RECORD_EVENT_TYPE] = { "\n... config {config:#}, name {name}" },
	[RECORD_TRACING_DATA] = { "\n... size {data_size}" },
	[RECORD_BUILD_ID] = { "\n... ", .describe = describe_build_id_record },
	[RECORD_FINISHED_ROUND] = { "" },
	[RECORD_ID_INDEX] = { " nr: {-nr_entries}", .describe = describe_id_index },
	[RECORD_AUXTRACE_INFO] = { " type: {auxtrace_type}",
				   { "priv", "\n... priv: ", " ", "{:#}" } },
	[RECORD_AUXTRACE] = { " size: {aux_size:#}  offset: {aux_offset:#}  ref: {reference:#}"
			      "  idx: {idx}  tid: {tid:d}  cpu: {cpu:d}" },
	[RECORD_AUXTRACE_ERROR] = { .describe = describe_auxtrace_error },
	[RECORD_THREAD_MAP] = { " nr: {-nr_threads}", .describe = describe_thread_map },
	[RECORD_CPU_MAP] = { ": ", .describe = describe_cpu_map },
	[RECORD_STAT_CONFIG] = { .describe = describe_stat_config },
	[RECORD_STAT] = { "\n... id {id}, cpu {cpu:d}, thread {thread:d}"
			  "\n... value {value}, enabled {enabled}, running {running}" },
	[RECORD_STAT_ROUND] = { "\n... time {round_time}", .describe = describe_stat_round },
	[RECORD_EVENT_UPDATE] = { "\n... id:    {id}\n... unit:  {unit}\n... name:  {name}",
				  .describe = describe_event_update },
	[RECORD_TIME_CONV] = { "\n... Time Shift      {time_shift}"
			       "\n... Time Multiplier {time_mult}"
			       "\n... Time Zero       {-time_zero}{+time_zero:l}"
			       "\n... Time Cycles     {time_cycles}"
			       "\n... Time Mask       {time_mask:#}"
			       "\n... Cap Time Zero   {cap_user_time_zero}"
			       "\n... Cap Time Short  {cap_user_time_short}" },
	[RECORD_FEATURE] = { .describe = describe_feature_record },
	[RECORD_FINISHED_INIT] = { "" },
	[RECORD_BPF_METADATA] = { " prog {prog_name}", .describe = describe_bpf_metadata },
	[RECORD_SCHEDSTAT_CPU] = { "{+stat_time}\ncpu{cpu}{+version}",
				   { "counters", .entry = " {}" } },
	[RECORD_SCHEDSTAT_DOMAIN] = { "{+stat_time}{+cpu}{+version}\ndomain{domain}",
				      { "counters", .entry = " {}" } },
};
