/* The state of one run, and the three parts that rewrite: fields, samples and the header. */
#pragma once

#include "addresses.h"
#include "format/layout/layouts.h"
#include "removals.h"

/* The fields of a sample that stay. Any other is taken out of the attrs. ADDR stays as a zero. */
#define SAFE_SAMPLE_FIELDS                                                                    \
	(SAMPLE_IDENTIFIER | SAMPLE_IP | SAMPLE_TID | SAMPLE_TIME | SAMPLE_ADDR | SAMPLE_ID | \
	 SAMPLE_STREAM_ID | SAMPLE_CPU | SAMPLE_PERIOD | SAMPLE_READ | SAMPLE_CALLCHAIN |     \
	 SAMPLE_BRANCH_STACK | SAMPLE_WEIGHT | SAMPLE_WEIGHT_STRUCT | SAMPLE_DATA_SRC |       \
	 SAMPLE_TRANSACTION | SAMPLE_CGROUP | SAMPLE_DATA_PAGE_SIZE | SAMPLE_CODE_PAGE_SIZE)

/* The first time becomes this one, which leaves room for records that are 11 days older. */
#define FIRST_TIME (1000000 * NSEC_PER_SEC)

/* Any older record gets this time, since 0 would mean that it has none. */
#define TIME_TOO_EARLY 1

struct redactor {
	struct stand_ins stand_ins;
	struct addresses addresses;
	struct removals removals;
	const struct header *input; /* This is NULL until the first records are read. */
	u64 time_origin;	    /* The time that becomes FIRST_TIME, or 0 until one is seen. */
	struct buffer chain, branches, raw; /* The new fields of the current record. */
};

/* A time gives away the uptime, or with some clocks the date, so all times are shifted. */
static inline u64 redact_time(struct redactor *r, u64 time)
{
	if (unlikely(!time || time_is_made_up(time)))
		return time;
	if (unlikely(!r->time_origin))
		r->time_origin = time;
	return likely(time >= r->time_origin || r->time_origin - time < FIRST_TIME) ?
		       time - r->time_origin + FIRST_TIME :
		       TIME_TOO_EARLY;
}

/* What the field editor needs to know about one record or feature. */
struct field_context {
	struct redactor *redactor;
	const char *owner;	/* The name of the record or the feature, for a warning. */
	struct mmap moved;	/* The new range of a mapping or of a kernel's symbol. */
	struct span chain;	/* The new words of a call chain. */
	struct buffer new_text; /* Whoever made the context must release this. */
};

/*
 * A `struct field_editor` that keeps, replaces or drops each field by its kind.
 * `state` is a `struct field_context`.
 */
enum field_edit redact_field(void *state, const struct fields *fields, struct field_value *value);

/*
 * Puts the sample in the layout of `redacted->event`, which is the output's, and gives `redacted`
 * its size and time. Puts nothing after an error.
 */
must_check struct error *redact_sample(struct redactor *r, const struct record *rec,
				       struct record *redacted, struct buffer *out);

/* Changes a part of the header, as a header_hook does. */
must_check struct error *redact_header(struct redactor *r, struct header *part);

/* Replaces the tracing data with the least that perf needs: each tracepoint's name and id. */
void redact_tracing_data(struct redactor *r, struct buffer *feature);
