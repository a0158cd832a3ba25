/* The parts that the descriptions of SAMPLE, READ and CALLCHAIN_DEFERRED share. */
#pragma once

#include "describe.h"
#include "pd-dump/sample_location.h"

static inline struct cursor field_cursor(const struct dump_context *ctx, struct span field)
{
	return cursor_over(field.data, field.size, ctx->body.swap);
}

/* Starts the line of an entry in a call chain or a branch stack. */
static inline void describe_index(struct emitter *e, u64 index)
{
	const char start[] = "\n.....  ";
	char *out;

	if (e->is_json)
		return;
	out = mempcpy(text_room(e->out, sizeof(start) + MAX_DIGITS), start, strlen(start));
	text_advance(e->out, write_decimal(out - (index >= 10), index));
}

void describe_rare_fields(struct dump_context *ctx, const struct sample *sample);
void describe_counters(struct emitter *e, const struct record *rec, const struct counters *at);

/* Returns the name for each of the 64 bits of a register mask. An unknown name is NULL. */
const char *const *register_names(const struct header *header);
