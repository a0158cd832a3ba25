/* Layouts: tools/lib/perf/include/perf/event.h. */
#include "format/header/pipe_header.h"

#include "base/alloc.h"
#include "base/diag.h"
#include "format/build_id.h"
#include "format/layout/layouts.h"

static struct span rest_of(struct cursor *c)
{
	return cursor_array(c, c->left, 1);
}

must_check static struct error *absorb_attr(struct header *header, const struct record *rec)
{
	struct cursor c = record_body(rec);
	struct span attr;

	if (c.left < MIN_ATTR_SIZE)
		return record_error(rec, "the record is too short");
	attr = cursor_array(&c, attr_declared_size(c.next, c.swap), 1);
	if (c.overrun)
		return record_error(rec, "the attr overruns its record");
	return error_at(header_add_event(header, attr, rest_of(&c)), NULL, rec->offset);
}

must_check static struct error *absorb_feature(struct header *header, const struct record *rec)
{
	struct cursor c = record_body(rec);
	u64 id = cursor_u64(&c);

	if (c.overrun)
		return record_error(rec, "the record is too short");
	if (id >= NR_FEATURES)
		return NULL;
	if (c.left)
		buffer_put(header_reset_feature(header, id), c.next, c.left);
	else if (feature_may_be_empty(id))
		header_feature(header, id);
	return NULL;
}

must_check static struct error *append(struct buffer *section, const struct record *rec,
				       struct span bytes)
{
	if (bytes.size > MAX_FEATURE_SIZE - section->size)
		return record_error(rec, "past the limit of %zu MiB for a header section",
				    MAX_FEATURE_SIZE / MIB);
	buffer_put(section, bytes.data, bytes.size);
	return NULL;
}

must_check static struct error *absorb_event_type(struct header *header, const struct record *rec)
{
	struct cursor c = record_body(rec);
	u8 entry[EVENT_TYPE_SIZE] = { 0 };

	memcpy(entry, c.next, MIN(c.left, sizeof(entry)));
	return append(&header->event_types, rec, (struct span){ entry, sizeof(entry) });
}

/* Returns the event that an EVENT_UPDATE renames, or NULL. Leaves `c` at the new name. */
static struct event *named_event(const struct header *header, struct cursor *c)
{
	u64 kind = cursor_u64(c);
	struct event *event = header_find_event(header, cursor_u64(c));

	return c->overrun || kind != EVENT_UPDATE_NAME ? NULL : event;
}

const struct event *pipe_header_named_event(const struct header *header, const struct record *rec)
{
	struct cursor c = record_body(rec);

	return rec->type == RECORD_EVENT_UPDATE ? named_event(header, &c) : NULL;
}

bool pipe_header_claims(const struct header *header, const struct record *rec, bool data_has_begun)
{
	struct cursor c = record_body(rec);

	switch (rec->type) {
	case RECORD_ATTR:
	case RECORD_EVENT_TYPE:
	case RECORD_BUILD_ID:
		return true;
	case RECORD_FEATURE:
		return cursor_u64(&c) < NR_FEATURES; /* A file's bitmap has no more bits. */
	case RECORD_TRACING_DATA:
		return rec->size > rec->own_size;
	case RECORD_EVENT_UPDATE:
		return !data_has_begun && header->mode == MODE_PIPE && named_event(header, &c);
	default:
		return false;
	}
}

struct error *pipe_header_absorb(struct header *header, const struct record *rec)
{
	struct span payload = { rec->data + rec->own_size, rec->size - rec->own_size };
	struct cursor c = record_body(rec);
	struct event *event;

	switch (rec->type) {
	case RECORD_ATTR:
		return absorb_attr(header, rec);
	case RECORD_FEATURE:
		return absorb_feature(header, rec);
	case RECORD_EVENT_TYPE:
		return absorb_event_type(header, rec);
	case RECORD_BUILD_ID:
		return append(header_feature(header, FEATURE_BUILD_ID), rec,
			      (struct span){ rec->data, rec->size });
	case RECORD_TRACING_DATA:
		if (!payload.size)
			return NULL;
		return append(header_reset_feature(header, FEATURE_TRACING_DATA), rec, payload);
	case RECORD_EVENT_UPDATE:
		if ((event = named_event(header, &c)))
			header_name_event(header, event, (const char *)c.next, c.left);
		return NULL;
	case RECORD_ID_INDEX:
		header_note_origins(header, rec);
		return NULL;
	default:
		return NULL;
	}
}

void pipe_header_put_preamble(struct buffer *out)
{
	buffer_put_u64(out, PERF_MAGIC);
	buffer_put_u64(out, PIPE_PREAMBLE_SIZE);
}

size_t pipe_header_nr_ids(const struct event *event)
{
	const size_t attr_size = attr_declared_size(event->attr.data, event->attr.swap);

	return MIN(event->nr_ids, (MAX_RECORD_SIZE - RECORD_HEADER_SIZE - attr_size) / sizeof(u64));
}

static void put_attr(const struct event *event, struct buffer *out)
{
	const size_t start = record_begin(out, RECORD_ATTR, 0), nr_ids = pipe_header_nr_ids(event);

	buffer_put(out, event->attr.data, attr_declared_size(event->attr.data, out->swap));
	for (size_t i = 0; i < nr_ids; i++)
		buffer_put_u64(out, event->ids[i]);
	record_end(out, start);
}

void pipe_header_put_name(const struct event *event, bool is_first, struct buffer *out)
{
	size_t start;

	if (!event->name || (!event->nr_ids && !is_first))
		return;
	start = record_begin(out, RECORD_EVENT_UPDATE, 0);
	buffer_put_u64(out, EVENT_UPDATE_NAME);
	buffer_put_u64(out, event->nr_ids ? event->ids[0] : 0);
	buffer_put_text(out, event->name, strlen(event->name), sizeof(u64));
	record_end(out, start);
}

static void put_event_types(const struct buffer *section, struct buffer *out)
{
	for (size_t at = 0; section->size - at >= EVENT_TYPE_SIZE; at += EVENT_TYPE_SIZE) {
		size_t start = record_begin(out, RECORD_EVENT_TYPE, 0);

		buffer_put(out, section->data + at, EVENT_TYPE_SIZE);
		record_end(out, start);
	}
}

static void put_tracing_data(const struct buffer *feature, struct buffer *out)
{
	size_t start = record_begin(out, RECORD_TRACING_DATA, 0);
	size_t padded = align_up(feature->size, sizeof(u64));

	buffer_put_u32(out, padded);
	buffer_put_u32(out, 0);
	record_end(out, start);
	buffer_put(out, feature->data, feature->size);
	buffer_put_zeros(out, padded - feature->size);
}

/* Puts the table's entries as padded records, because perf refuses unaligned records. */
static void put_build_ids(const struct buffer *feature, struct buffer *out)
{
	struct cursor table = buffer_cursor(feature);
	struct record entry;

	while (build_id_table_next(&table, &entry)) {
		size_t start = record_begin(out, RECORD_BUILD_ID, entry.misc);
		struct cursor body = record_body(&entry);

		buffer_put(out, body.next, body.left);
		buffer_put_zeros(out, align_up(body.left, sizeof(u64)) - body.left);
		if (!record_end(out, start))
			cursor_fail(&table);
	}
	if (table.overrun)
		diag_unresolved("the build id table",
				"it is damaged, and the rest of it is left out");
}

void pipe_header_put_feature(unsigned int id, const struct buffer *feature, struct buffer *out)
{
	auto_free char *what = NULL;

	if (feature->size || feature_may_be_empty(id)) {
		size_t start = record_begin(out, RECORD_FEATURE, 0);

		buffer_put_u64(out, id);
		buffer_put(out, feature->data, feature->size);
		if (record_end(out, start))
			return;
	}
	/* The ATTR and EVENT_UPDATE records say all that EVENT_DESC does. */
	if (id == FEATURE_EVENT_DESC && feature->size)
		return;
	what = xasprintf("feature %u", id);
	diag_unresolved(what, "pipe mode cannot hold a feature of %zu bytes; write to a file",
			feature->size);
}

/*
 * No end marker follows the features: perf report 6.1 accepts only its own marker's
 * number, and later perfs read that number as a real feature.
 */
void pipe_header_put_records(const struct header *header, struct buffer *out)
{
	for (size_t i = 0; i < header->nr_events; i++)
		put_attr(header->events[i], out);
	put_event_types(&header->event_types, out);

	for (unsigned int id = 0; id < NR_FEATURES; id++) {
		const struct buffer *feature = header->features[id];

		/* The AUXTRACE index holds file offsets, and is made anew for each file. */
		if (!feature || id == FEATURE_AUXTRACE)
			continue;
		if (id == FEATURE_TRACING_DATA && feature->size)
			put_tracing_data(feature, out);
		else if (id == FEATURE_BUILD_ID && feature->size)
			put_build_ids(feature, out);
		else
			pipe_header_put_feature(id, feature, out);
	}

	/* Readers of a pipe ignore EVENT_DESC. */
	for (size_t i = 0; i < header->nr_events; i++)
		pipe_header_put_name(header->events[i], i == 0, out);
}
