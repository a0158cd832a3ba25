#include "sample_location.h"

#include "session/frame_name.h"

static void describe_symbol(struct dump_context *ctx, const char *label, const struct frame *frame)
{
	const struct frame_name *name = frame_name(ctx->session, frame);
	struct emitter *e = ctx->emitter;

	if (name->symbol) {
		emit_string(e, label, "symbol", name->symbol);
		emit_bare_hex(e, "+0x", "symbol_offset", name->symbol_offset);
	} else {
		emit_text(e, label);
		emit_text(e, "[unknown]");
		emit_null(e, "symbol");
	}
	if (name->line)
		emit_string(e, " at ", "srcline", name->line);
	else if (ctx->session->dsos->wants_lines && name->symbol)
		emit_string(e, NULL, "srcline", frame_symbol_and_offset(ctx->session, name));
}

static void describe_dso(struct emitter *e, const char *label, const struct frame *frame)
{
	if (frame->object)
		emit_string(e, label, "dso", frame->object->name);
	else if (e->is_json)
		emit_null(e, "dso");
	else
		emit_string(e, label, NULL, "<not found>");
}

static void describe_frames(struct dump_context *ctx, const struct resolved_sample *sample)
{
	struct emitter *e = ctx->emitter;

	emit_open(e, "frames", "[");
	for (size_t i = 0; i < sample->nr_frames; i++) {
		emit_open(e, ELEMENT, "{");
		emit_unsigned(e, "\n ...... frame ", NULL, i);
		emit_bare_hex(e, ": ", "ip", sample->frames[i].ip);
		describe_symbol(ctx, " ", &sample->frames[i]);
		describe_dso(e, " in ", &sample->frames[i]);
		emit_close(e, "}");
	}
	emit_close(e, "]");
}

void describe_location(struct dump_context *ctx, const struct sample_id *id,
		       const struct span *fields)
{
	struct emitter *e = ctx->emitter;
	struct resolved_sample sample;
	struct frame leaf;

	stack_find_thread(ctx->session, ctx->rec, id, &sample);
	leaf = stack_find_ip(ctx->session, &sample, id->ip);
	emit_string(e, "\n ... thread: ", "comm", sample.comm);
	emit_signed(e, ":", NULL, id->tid);
	if (record_cpumode(ctx->rec) == CPUMODE_HYPERVISOR)
		emit_string(e, "\n ...... dso: ", "dso", "[hypervisor]");
	else
		describe_dso(e, "\n ...... dso: ", &leaf);
	if (!session_has_symbols(ctx->session))
		return;
	describe_symbol(ctx, "\n ...... symbol: ", &leaf);
	if (e->is_json || fields[FIELD_CALLCHAIN].size) {
		stack_set_frames(ctx->session, &sample, id->ip, fields);
		describe_frames(ctx, &sample);
	}
}

void describe_deferred_frames(struct dump_context *ctx, const struct sample_id *id,
			      struct span chain)
{
	struct resolved_sample sample;

	if (!session_has_symbols(ctx->session))
		return;
	stack_find_thread(ctx->session, ctx->rec, id, &sample);
	stack_set_user_frames(ctx->session, &sample, chain);
	describe_frames(ctx, &sample);
}
