#include "describe.h"

void describe_unknown(struct dump_context *ctx)
{
	emit_text(ctx->emitter, ": unhandled!");
	emit_bytes(ctx->emitter, NULL, "data", (struct span){ ctx->body.next, ctx->body.left });
}

bool dump_enter(struct dump_context *ctx, struct fields *inner, const struct fields *outer,
		const char *name)
{
	fields_enter(inner, outer, name);
	if (!fields_next(inner))
		cursor_fail(&ctx->body);
	return !ctx->body.overrun;
}

void describe_by_layout(struct dump_context *ctx, const struct description *description,
			const struct field *layout)
{
	struct fields fields;

	if (!fields_parse(&fields, layout, ctx->body, ctx->header, ctx->rec)) {
		cursor_fail(&ctx->body);
		return;
	}
	if (description->template)
		emit_fields(ctx->emitter, &fields, description->template);
	if (description->list.name)
		emit_list(ctx->emitter, &fields, description->list);
	if (description->describe)
		description->describe(ctx, &fields);
}

void describe_record(struct dump_context *ctx)
{
	const u32 type = ctx->rec->type;
	const struct description *description =
		type < FIRST_USER_RECORD_TYPE ?
			&kernel_descriptions[type] :
			&perf_descriptions[type < NR_RECORD_TYPES ? type : 0];

	if (description->describe_directly)
		description->describe_directly(ctx);
	else if (description->template || description->describe)
		describe_by_layout(ctx, description, record_layout(type));
	else
		describe_unknown(ctx);
}
