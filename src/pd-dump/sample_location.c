/* What the records before it tell about a sample: its thread, binaries and symbols. */
#include "pd-dump/records/sample_parts.h"

static void describe_place(struct dump_context *ctx, const char *label, const struct place *place)
{
	struct emitter *e = ctx->emitter;

	if (place->symbol) {
		emit_string(e, label, "symbol", place->symbol);
		emit_bare_hex(e, "+0x", "symbol_offset", place->offset);
	} else {
		emit_text(e, label);
		emit_text(e, "[unknown]");
		emit_null(e, "symbol");
	}
	if (place->line)
		emit_string(e, " at ", "srcline", place->line);
	else if (ctx->scene->wants_lines && place->symbol)
		emit_string(e, NULL, "srcline", scene_symbol_and_offset(ctx->scene, place));
}

static void describe_dso(struct emitter *e, const char *label, const struct object *object)
{
	if (object)
		emit_string(e, label, "dso", object->name);
	else if (e->is_json)
		emit_null(e, "dso");
	else
		emit_string(e, label, NULL, "<not found>");
}

void describe_frames(struct dump_context *ctx, struct stack *stack)
{
	struct emitter *e = ctx->emitter;

	emit_open(e, "frames", "[");
	for (u64 i = 0; stack_next(stack); i++) {
		emit_open(e, ELEMENT, "{");
		emit_unsigned(e, "\n ...... frame ", NULL, i);
		emit_bare_hex(e, ": ", "ip", stack->address);
		describe_place(ctx, " ", stack->place);
		describe_dso(e, " in ", stack->place->object);
		emit_close(e, "}");
	}
	emit_close(e, "]");
}

void describe_location(struct dump_context *ctx, const struct sample_id *id,
		       const struct span *fields)
{
	const struct place *place;
	struct emitter *e = ctx->emitter;
	struct stack stack;

	stack_begin(&stack, ctx->scene, ctx->rec, id, fields);
	place = stack_locate(&stack, id->ip);

	emit_string(e, "\n ... thread: ", "comm", scene_comm(stack.thread_site, id->tid));
	emit_signed(e, ":", NULL, id->tid);
	if (record_cpumode(ctx->rec) == CPUMODE_HYPERVISOR)
		emit_string(e, "\n ...... dso: ", "dso", "[hypervisor]");
	else
		describe_dso(e, "\n ...... dso: ", place->object);
	if (!ctx->scene->wants_symbols)
		return;
	describe_place(ctx, "\n ...... symbol: ", place);
	if (e->is_json || fields[FIELD_CALLCHAIN].size)
		describe_frames(ctx, &stack);
}
