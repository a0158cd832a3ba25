/*
 * The description of each record and feature. Its text goes on from "PERF_RECORD_NAME",
 * as perf report -D has it; what perf leaves out follows on lines of its own.
 */
#pragma once

#include "format/header/header.h"
#include "pd-dump/text/emitter.h"

struct dump_context {
	struct emitter *emitter;
	const struct header *header;
	struct scene *scene;
	struct tracepoints *tracepoints;
	struct event_names *event_names;

	const struct record *rec; /* NULL for a part of a file's header */
	struct cursor body;	  /* if this overruns, the description is void */
	size_t feature_start;	  /* in the output */
};

/* Takes a decoder's outcome, and voids the description if that is an error. */
static inline bool dump_check(struct dump_context *ctx, struct error *err)
{
	if (unlikely(err)) {
		cursor_fail(&ctx->body);
		error_clear(&err);
	}
	return !ctx->body.overrun;
}

typedef void describer(struct dump_context *ctx);

/* All that can be said of a record whose layout is not known. */
static inline void describe_unknown(struct dump_context *ctx)
{
	emit_text(ctx->emitter, ": unhandled!");
	emit_bytes(ctx->emitter, NULL, "data", cursor_array(&ctx->body, ctx->body.left, 1));
}

/* By record type; NULL if it is unknown. */
describer *kernel_record_describer(u32 type);
describer *perf_record_describer(u32 type);

describer describe_sample, describe_read, describe_deferred_callchain;

/* A perf_event_attr of `size` bytes, at the cursor. */
void describe_attr(struct dump_context *ctx, size_t size);

/* The feature's bytes are at the cursor. */
void describe_feature(struct dump_context *ctx, u64 id);

/* A BUILD_ID record, or an entry of that feature. */
void describe_build_id(struct dump_context *ctx, const struct record *entry);

/* An open list of numbers, in text as "0-3,8". All zero but `form` is empty. */
struct number_list {
	struct emitter *emitter;
	s64 first, last;
	bool has_range, has_more;
};

void number_list_add(struct number_list *list, s64 number);
void number_list_end(struct number_list *list);
