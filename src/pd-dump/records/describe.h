/*
 * Describing a record or a feature. A record's text follows "PERF_RECORD_NAME", as in
 * perf report -D. Fields that perf does not print follow on lines of their own.
 */
#pragma once

#include "template.h"
#include "tracepoints.h"

struct dump_context {
	struct emitter *emitter;
	const struct header *header;
	struct session *session;
	struct tracepoints tracepoints;
	struct unnamed_samples *unnamed;
	bool shows_lines;
	struct buffer srcline; /* Room for formatting a source line. */

	const struct record *rec; /* The record is NULL for a part of a file's header. */
	struct cursor body;	  /* The bytes to describe; an overrun marks them malformed. */
	size_t feature_start;	  /* The offset in the output where the feature's text begins. */
};

/* Marks the record as malformed if `err` is set, and frees `err`. Returns false if malformed. */
static inline bool dump_check(struct dump_context *ctx, struct error *err)
{
	if (unlikely(err)) {
		cursor_fail(&ctx->body);
		error_clear(&err);
	}
	return !ctx->body.overrun;
}

/* How to print a record or a feature. The parts that are set are printed in this order. */
struct description {
	const char *template;
	struct list_template list;
	void (*describe)(struct dump_context *ctx, const struct fields *fields);
	/* Frequent records use their typed decoder here, instead of the three parts above. */
	void (*describe_directly)(struct dump_context *ctx);
};

extern const struct description kernel_descriptions[FIRST_USER_RECORD_TYPE];
extern const struct description perf_descriptions[NR_RECORD_TYPES];

#define NAME_OR(names, index, fallback) ((index) < ARRAY_SIZE(names) ? (names)[index] : (fallback))

/* Parses the nested struct `name`. If it is malformed, marks the record and returns false. */
bool dump_enter(struct dump_context *ctx, struct fields *inner, const struct fields *outer,
		const char *name);

void describe_record(struct dump_context *ctx);
void describe_feature(struct dump_context *ctx, u64 id, struct cursor bytes);
void describe_by_layout(struct dump_context *ctx, const struct description *description,
			const struct field *layout);
void describe_unknown(struct dump_context *ctx);

void describe_sample(struct dump_context *ctx);
void describe_deferred_callchain(struct dump_context *ctx);
void describe_read(struct dump_context *ctx, const struct fields *fields);
void describe_attr(struct emitter *e, const struct fields *attr);
void describe_build_id(struct emitter *e, const struct fields *fields, u16 misc);
