#include "format/header/header.h"

#include "base/alloc.h"
#include "format/records/mmap.h"

void header_release(struct header *header)
{
	for (size_t i = 0; i < header->nr_events; i++)
		event_free(header->events[i]);
	for (unsigned int id = 0; id < NR_FEATURES; id++)
		header_drop_feature(header, id);
	buffer_release(&header->event_types);
	free(header->events);
	id_map_release(&header->event_of);
	id_map_release(&header->origin_of);
	free(header->origins);
	*header = (struct header){ 0 };
}

struct error *header_add_event(struct header *header, struct span attr, struct span ids)
{
	struct event *event = NULL;
	struct error *err;

	if (header->nr_events == MAX_EVENTS)
		return error_new(ERROR_INPUT, "more events than the limit of %d", MAX_EVENTS);
	if (ids.size / sizeof(u64) > MAX_IDS - header->nr_ids)
		return error_new(ERROR_INPUT, "more event ids than the limit of %zu", MAX_IDS);
	if ((err = event_new(attr, cursor_over(ids.data, ids.size, header->swap), &event)))
		return err;

	event->index = header->nr_events;
	ARRAY_APPEND(header->events, header->nr_events, event);
	header->nr_ids += event->nr_ids;
	header->mixed_layouts |= event->sample_type != header->events[0]->sample_type;
	for (size_t i = 0; i < event->nr_ids; i++)
		id_map_set(&header->event_of, event->ids[i], header->nr_events);
	return NULL;
}

void header_name_event(struct header *header, struct event *event, const char *name,
		       size_t max_length)
{
	free(event->name);
	event->name = allocated(strndup(name, max_length));
	event->has_off_cpu_raw = event_is_off_cpu(event) && (event->sample_type & SAMPLE_RAW);
	header->has_off_cpu |= event_is_off_cpu(event);
}

struct event *header_find_event(const struct header *header, u64 id)
{
	u32 number;

	if (!header->nr_events)
		return NULL;
	if (!id || header->nr_events == 1)
		return header->events[0];
	number = id_map_get(&header->event_of, id);
	return number ? header->events[number - 1] : NULL;
}

/* All events must store the id at the same offset, so the first event's offset is used. */
const struct event *header_event_by_record(const struct header *header, const struct record *rec)
{
	const struct event *first = header_find_event(header, 0), *event;
	bool is_sample = rec->type == RECORD_SAMPLE;
	size_t at;

	if (!first)
		return NULL;
	at = id_offset(is_sample ? &first->sample : &first->trailer);
	if (!at)
		return first;
	if (rec->own_size < at + sizeof(u64))
		return NULL;
	event = header_find_event(
		header, load_u64(rec->data + (is_sample ? at : rec->own_size - at), rec->swap));
	return event || header->mixed_layouts ? event : first;
}

void header_note_origins(struct header *header, const struct record *rec)
{
	const struct id_index index = id_index_decode(rec);

	for (size_t i = 0; i < index.count; i++) {
		const struct id_index_entry entry = id_index_entry(&index, i);

		if (!entry.origin.machine || !id_map_get(&header->event_of, entry.id))
			continue;
		if (!id_map_get(&header->origin_of, entry.id)) {
			ARRAY_APPEND(header->origins, header->nr_origins, entry.origin);
			id_map_set(&header->origin_of, entry.id, header->nr_origins);
		}
		header->origins[id_map_get(&header->origin_of, entry.id) - 1] = entry.origin;
		header->has_guests = true;
	}
}

struct origin header_id_origin(const struct header *header, u64 id)
{
	const u32 number = id_map_get(&header->origin_of, id);

	return number ? header->origins[number - 1] : (struct origin){ 0 };
}

struct origin header_origin(const struct header *header, const struct record *rec)
{
	if (likely(!header->has_guests) || !rec->event)
		return (struct origin){ 0 };
	return header_id_origin(header, sample_id_decode(rec).id);
}

pid_t header_guest_machine(const struct header *header, const struct record *rec)
{
	struct cursor body = record_body(rec);
	pid_t machine;

	if ((machine = header_origin(header, rec).machine))
		return machine;
	/* The host made this record, and gave it the hypervisor's pid. */
	if (record_is_mmap(rec))
		return (pid_t)cursor_u32(&body);
	return rec->event ? MAX(sample_id_decode(rec).pid, 0) : 0;
}

bool header_has_same_events(const struct header *a, const struct header *b)
{
	if (a->swap != b->swap || a->nr_events != b->nr_events)
		return false;
	for (size_t i = 0; i < a->nr_events; i++) {
		const struct event *ours = a->events[i], *theirs = b->events[i];

		if (ours->sample_type != theirs->sample_type ||
		    ours->trailer.size != theirs->trailer.size ||
		    !ours->nr_ids != !theirs->nr_ids ||
		    (ours->nr_ids && ours->ids[0] != theirs->ids[0]))
			return false;
	}
	return true;
}

bool header_defers_callchains(const struct header *header)
{
	for (size_t i = 0; i < header->nr_events; i++)
		if (attr_flag(&header->events[i]->attr, ATTR_DEFER_CALLCHAIN))
			return true;
	return false;
}

struct buffer *header_feature(struct header *header, unsigned int id)
{
	if (!header->features[id]) {
		header->features[id] = xzalloc(sizeof(struct buffer));
		header->features[id]->swap = header->swap;
	}
	return header->features[id];
}

struct buffer *header_reset_feature(struct header *header, unsigned int id)
{
	header_drop_feature(header, id);
	return header_feature(header, id);
}

void header_drop_feature(struct header *header, unsigned int id)
{
	if (header->features[id])
		buffer_release(header->features[id]);
	free(header->features[id]);
	header->features[id] = NULL;
}

struct cursor header_cursor(const struct header *header, enum feature_id id)
{
	const struct buffer *feature = header->features[id];

	return feature && feature->size ? buffer_cursor(feature) : cursor_over("", 0, header->swap);
}

const char *header_string(const struct header *header, enum feature_id id)
{
	struct cursor c = header_cursor(header, id);
	const char *text;

	cursor_u32(&c); /* Skip the string's padded length. */
	text = cursor_string(&c);
	return c.overrun ? NULL : text;
}
