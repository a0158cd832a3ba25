#include "sample_location.h"

#include "session/unnamed.h"

/* Describes a line as FILE:LINE. If a symbol's line is not known, JSON gets SYMBOL+0xOFFSET. */
static void describe_line(struct dump_context *ctx, const struct source_frame *source,
			  const struct frame_name *symbol)
{
	struct buffer *text = &ctx->srcline;

	text->size = 0;
	if (source->file)
		buffer_printf(text, "%s:%u", source->file, source->line);
	else if (symbol && symbol->symbol)
		buffer_printf(text, "%s+0x%" PRIx64, symbol->symbol, symbol->symbol_offset);
	if (text->size)
		emit_padded(ctx->emitter, source->file ? " at " : NULL, "srcline",
			    buffer_span(text));
}

static void describe_name(struct emitter *e, const char *label, const char *name)
{
	if (name) {
		emit_string(e, label, "symbol", name);
	} else {
		emit_text(e, label);
		emit_text(e, "[unknown]");
		emit_null(e, "symbol");
	}
}

/* Describes the frame's symbol, with the line of the function at `line_index` in the frame. */
static void describe_symbol(struct dump_context *ctx, const char *label,
			    const struct frame_name *name, size_t line_index)
{
	const struct source_frame source = frame_function(name, line_index);

	describe_name(ctx->emitter, label, name->symbol);
	if (name->symbol)
		emit_bare_hex(ctx->emitter, "+0x", "symbol_offset", name->symbol_offset);
	if (ctx->shows_lines)
		describe_line(ctx, &source, name);
}

static void describe_inlined(struct dump_context *ctx, const struct source_frame *source)
{
	describe_name(ctx->emitter, " ", source->function);
	emit_flag(ctx->emitter, " (inlined)", "inlined", true);
	if (ctx->shows_lines)
		describe_line(ctx, source, NULL);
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
	size_t number = 0;

	emit_open(e, "frames", "[");
	for (size_t i = 0; i < sample->nr_frames; i++) {
		const struct frame_name *name = frame_name(ctx->session, &sample->frames[i]);
		const size_t nr_inlined = frame_nr_functions(name) - 1;

		for (size_t depth = 0; depth <= nr_inlined; depth++) {
			emit_open(e, ELEMENT, "{");
			emit_unsigned(e, "\n ...... frame ", NULL, number++);
			emit_bare_hex(e, ": ", "ip", sample->frames[i].ip);
			if (depth < nr_inlined)
				describe_inlined(ctx, &name->source->list[depth]);
			else
				describe_symbol(ctx, " ", name, depth);
			describe_dso(e, " in ", &sample->frames[i]);
			emit_close(e, "}");
		}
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
	describe_symbol(ctx, "\n ...... symbol: ", frame_name(ctx->session, &leaf), 0);
	if (!sample.guest || machine_has_kernel(sample.guest))
		unnamed_count(ctx->unnamed, ctx->session,
			      ctx->rec->event->sample.ip ? &leaf : NULL);
	if (e->is_json || fields[FIELD_CALLCHAIN].size || ctx->session->dsos->wants_inlined) {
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
