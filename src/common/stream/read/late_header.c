#include "stream/read/late_header.h"

#include "base/diag.h"
#include "format/header/pipe_header.h"

/* Old perfs send features before attrs, so the first attr is sought within this many bytes. */
#define MAX_START_SIZE MIB

static bool is_data(u32 type)
{
	return (type < FIRST_USER_RECORD_TYPE && record_type_name(type)) ||
	       type == RECORD_FINISHED_ROUND || type == RECORD_AUXTRACE ||
	       type == RECORD_COMPRESSED || type == RECORD_COMPRESSED2;
}

/* Stops inside a record, so that the framer's first read cannot hold up a whole one. */
must_check static struct error *read_start(struct input *in, struct buffer *start, bool *has_data)
{
	struct error *err;

	for (size_t at = 0;;) {
		struct record rec;

		if ((err = input_read_up_to(in, start, at + RECORD_HEADER_SIZE)) ||
		    start->size < at + RECORD_HEADER_SIZE)
			return err;
		rec = record_at(start->data + at, start->swap);
		*has_data = is_data(rec.type);
		if (*has_data || !record_type_name(rec.type) || rec.type == RECORD_ATTR ||
		    rec.type == RECORD_TRACING_DATA || rec.size < RECORD_HEADER_SIZE ||
		    at > MAX_START_SIZE)
			return NULL;
		at += rec.size;
	}
}

/* Returns false if `rec` ends the late header: it is data with a time, or depends on its place. */
static bool belongs_at_start(struct header *header, struct record *rec)
{
	auto_error struct error *malformed = NULL;

	if (rec->type < FIRST_USER_RECORD_TYPE) {
		header_attribute(header, rec);
		return !rec->time && rec->type != RECORD_SAMPLE;
	}
	/* A malformed record stays where it is, so that the records before it are not lost. */
	malformed = pipe_header_absorb(header, rec);
	return !malformed && !is_data(rec->type);
}

/* Extends `late` over the batch's records. Returns false once its end has been found. */
static bool scan_batch(struct framer *f, struct header *header, struct input_range *late)
{
	struct record rec;

	while (framer_next(f, &rec)) {
		const bool is_packed = f->active != &f->raw;

		if (!late->end && (rec.type != RECORD_ATTR || is_packed))
			continue;
		if (!late->end)
			late->start = late->end = rec.offset;
		if (is_packed || rec.offset != late->end || !belongs_at_start(header, &rec))
			return false;
		late->end += rec.size;
	}
	return true;
}

must_check static struct error *scan(struct input *in, enum on_damage on_damage, bool swap,
				     struct input_range *late)
{
	on_scope_exit(header_release) struct header header = { .swap = swap };
	on_scope_exit(framer_release) struct framer f;
	struct error *err;

	framer_init(&f, in, &header, UNTIL_END_OF_INPUT, on_damage);
	if (on_damage == DAMAGE_FAILS)
		f.large_payloads = PAYLOADS_ARE_DROPPED;
	do
		err = framer_fill(&f);
	while (!err && !f.at_end && scan_batch(&f, &header, late));
	if (!err && !late->end)
		diag_unresolved(in->name,
				"it does not say which events were recorded, so its samples "
				"cannot be decoded; perf record --overwrite and "
				"--tail-synthesize say that last, so stop perf with Ctrl-C and "
				"do not kill it");
	/* The reader meets the same damage, and reports it after the records before it. */
	if (err && err->kind == ERROR_INPUT)
		error_clear(&err);
	return err;
}

struct error *late_header_find(struct input *in, enum on_damage on_damage, struct buffer *start,
			       struct input_range *late)
{
	const u64 position = in->position;
	struct error *err, *damage;
	bool has_data = false;

	if ((err = read_start(in, start, &has_data)) || !has_data ||
	    (in->is_stream && (err = input_spool(in, start))))
		return err;
	start->size = 0;
	damage = error_take(&in->damage);
	in->position = position;
	err = scan(in, on_damage == DAMAGE_FAILS ? DAMAGE_FAILS : DAMAGE_IS_SKIPPED_QUIETLY,
		   start->swap, late);
	in->position = position;
	in->damage = damage;
	return err;
}
