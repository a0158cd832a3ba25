/* How perf report -D prints SAMPLE, READ and CALLCHAIN_DEFERRED records. */
#include "format/callchain.h"
#include "format/event_name.h"
#include "sample_parts.h"

static const char *context_name(u64 marker)
{
	static const struct {
		u64 marker;
		const char *text;
	} contexts[] = {
		{ CONTEXT_HV, " (PERF_CONTEXT_HV)" },
		{ CONTEXT_KERNEL, " (PERF_CONTEXT_KERNEL)" },
		{ CONTEXT_USER, " (PERF_CONTEXT_USER)" },
		{ CONTEXT_USER_DEFERRED, " (PERF_CONTEXT_USER_DEFERRED)" },
		{ CONTEXT_GUEST, " (PERF_CONTEXT_GUEST)" },
		{ CONTEXT_GUEST_KERNEL, " (PERF_CONTEXT_GUEST_KERNEL)" },
		{ CONTEXT_GUEST_USER, " (PERF_CONTEXT_GUEST_USER)" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(contexts); i++)
		if (contexts[i].marker == marker)
			return contexts[i].text;
	return NULL;
}

static void describe_callchain(struct dump_context *ctx, struct span chain)
{
	struct cursor c = field_cursor(ctx, chain);
	struct emitter *e = ctx->emitter;
	u64 cookie;

	emit_unsigned(e, "\n... FP chain: nr:", NULL, chain.size / sizeof(u64));
	emit_open(e, "callchain", "[");
	for (u64 i = 0; c.left; i++) {
		const u64 address = cursor_u64(&c);

		describe_index(e, i);
		emit_long_hex(e, ": ", ELEMENT, address);
		if (unlikely(address >= CONTEXT_LOWEST))
			emit_text(e, context_name(address));
	}
	emit_close(e, "]");
	if (callchain_is_deferred(chain, c.swap, &cookie))
		emit_flag(e, "\n...... (deferred)", "deferred", true);
}

/* Prints the chain's kernel frames, and then the branch stack as its user frames. */
static void describe_lbr_callchain(struct dump_context *ctx, struct span chain, struct span calls)
{
	struct cursor c = field_cursor(ctx, chain);
	struct emitter *e = ctx->emitter;
	u64 count = 1, i = 0;

	for (; c.left && cursor_u64(&c) != CONTEXT_USER; count++)
		;
	if (e->is_json || !calls.size || count > chain.size / sizeof(u64))
		return;
	emit_unsigned(e, "\n... LBR call chain: nr:", NULL,
		      count + 1 + calls.size / BRANCH_ENTRY_SIZE);
	for (c = field_cursor(ctx, chain); i <= count; i++) {
		describe_index(e, i);
		emit_long_hex(e, ": ", NULL,
			      i < count ? cursor_u64(&c) : branch_at(calls, 0, c.swap).to);
	}
	for (size_t call = 0; call < calls.size / BRANCH_ENTRY_SIZE; call++) {
		describe_index(e, i++);
		emit_long_hex(e, ": ", NULL, branch_at(calls, call, c.swap).from);
	}
}

/* Returns `key` if the event samples the field, or else NULL to leave it out of the JSON. */
static const char *if_sampled(const struct event *event, u64 field, const char *key)
{
	return event->sample_type & field ? key : NULL;
}

static void describe_head(struct dump_context *ctx, const struct sample_id *id, bool has_key)
{
	emit_bare_hex(ctx->emitter, "(IP, 0x", NULL, ctx->rec->misc);
	emit_signed(ctx->emitter, "): ", has_key ? "pid" : NULL, id->pid);
	emit_signed(ctx->emitter, "/", has_key ? "tid" : NULL, id->tid);
}

void describe_sample(struct dump_context *ctx)
{
	const u64 usual = SAMPLE_IP | SAMPLE_TID | SAMPLE_TIME | SAMPLE_ADDR | SAMPLE_CALLCHAIN |
			  SAMPLE_ID | SAMPLE_CPU | SAMPLE_PERIOD | SAMPLE_STREAM_ID |
			  SAMPLE_IDENTIFIER;
	const struct event *event = ctx->rec->event;
	struct sample sample;
	struct span *fields = sample.fields;
	struct emitter *e = ctx->emitter;
	struct sample_id id;
	bool has_rare;

	/* The sample's id is unknown, or its attr comes later in the pipe. */
	if (unlikely(!event)) {
		describe_unknown(ctx);
		return;
	}
	has_rare = event->sample_type & ~usual;
	if (!dump_check(ctx, has_rare ? sample_parse(ctx->rec, &sample) :
					sample_fields(ctx->rec, FIELD_CALLCHAIN, fields)))
		return;
	id = sample_id_decode(ctx->rec);
	describe_head(ctx, &id, event->sample.tid);
	emit_hex(e, ": ", if_sampled(event, SAMPLE_IP, "ip"), id.ip);
	emit_unsigned(e, " period: ", "period", sample_period(ctx->rec, &id));
	emit_hex(e, " addr: ", if_sampled(event, SAMPLE_ADDR, "addr"), id.addr);
	emit_signed(e, NULL, if_sampled(event, SAMPLE_CPU, "cpu"), id.cpu);
	emit_unsigned(e, NULL, if_sampled(event, SAMPLE_ID | SAMPLE_IDENTIFIER, "id"), id.id);
	emit_unsigned(e, NULL, if_sampled(event, SAMPLE_STREAM_ID, "stream_id"), id.stream_id);
	if (unlikely(event_has_branch_callstack(event)))
		describe_lbr_callchain(ctx, fields[FIELD_CALLCHAIN], fields[FIELD_BRANCH_STACK]);
	if ((event->sample_type & SAMPLE_CALLCHAIN) || event->has_off_cpu_raw)
		describe_callchain(ctx, fields[FIELD_CALLCHAIN]);
	if (unlikely(has_rare))
		describe_rare_fields(ctx, &sample);
	describe_location(ctx, &id, fields);
}

void describe_deferred_callchain(struct dump_context *ctx)
{
	const struct sample_id id =
		ctx->rec->event ? sample_id_decode(ctx->rec) : (struct sample_id){ 0 };
	struct span chain;
	u64 cookie;

	if (!dump_check(ctx, deferred_callchain(ctx->rec, &cookie, &chain)))
		return;
	describe_head(ctx, &id, false);
	emit_hex(ctx->emitter, ": ", "cookie", cookie);
	describe_callchain(ctx, chain);
	describe_deferred_frames(ctx, &id, chain);
}

void describe_read(struct dump_context *ctx, const struct fields *fields)
{
	const struct event *event = ctx->rec->event;
	struct counters counters;
	struct fields read;

	if (!event || !dump_enter(ctx, &read, fields, "read"))
		return;
	counters = record_counters(ctx->rec);
	emit_string(ctx->emitter, " ", NULL, event_name(ctx->header, event));
	emit_fields(ctx->emitter, &read, " {-nr} {-value}");
	describe_counters(ctx->emitter, ctx->rec, &counters);
}
