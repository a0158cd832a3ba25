#include "format/header/surplus_ids.h"

#include "base/diag.h"
#include "format/event_name.h"
#include "format/header/pipe_header.h"
#include "format/layout/layouts.h"
#include "format/sample.h"

struct error *surplus_ids_find(const struct header *header, struct relabeling *surplus)
{
	for (size_t i = 0; i < header->nr_events; i++) {
		const struct event *event = header->events[i];
		const size_t nr_kept = pipe_header_nr_ids(event);

		if (nr_kept == event->nr_ids)
			continue;
		/*
		 * perf works out a period from the last total that was sampled under the same
		 * id.
		 */
		if (event->sample_type & SAMPLE_READ)
			return error_new(
				ERROR_INPUT,
				"%s has %zu ids, past the limit of %zu in pipe mode, and its "
				"samples need them all; write to a file, or use --format=file",
				event_name(header, event), event->nr_ids, nr_kept);
		diag_unresolved(
			event_name(header, event),
			"pipe mode holds only %zu of its %zu ids, so its first id replaces the "
			"others; no sample is lost, and --format=file keeps every id",
			nr_kept, event->nr_ids);
		for (size_t j = nr_kept; j < event->nr_ids; j++)
			relabeling_add(surplus, event->ids[j], event->ids[0]);
	}
	return NULL;
}

/* Puts those of the index's `parts`, one for each id, whose ids are kept. Returns their number. */
static size_t put_kept_parts(const struct relabeling *surplus, const struct id_index *index,
			     struct span parts, size_t part_size, struct buffer *out)
{
	size_t count = 0;

	for (size_t i = 0; i < parts.size / part_size; i++) {
		const u64 id = id_index_entry(index, i).id;

		if (relabeled(surplus, id) == id) {
			buffer_put(out, parts.data + i * part_size, part_size);
			count++;
		}
	}
	return count;
}

static void put_id_index(const struct relabeling *surplus, const struct record *rec,
			 struct buffer *out)
{
	const struct id_index index = id_index_decode(rec);
	size_t count;

	out->size = 0;
	record_begin(out, RECORD_ID_INDEX, rec->misc);
	buffer_put_u64(out, 0);
	count = put_kept_parts(surplus, &index, index.entries, ID_INDEX_ENTRY_SIZE, out);
	put_kept_parts(surplus, &index, index.origins, ID_INDEX_ORIGIN_SIZE, out);
	store_u64(out->data + RECORD_HEADER_SIZE, count, out->swap);
	record_end(out, 0);
}

struct record surplus_ids_replace(const struct relabeling *surplus, const struct header *header,
				  const struct record *rec, struct buffer *changed)
{
	const struct record own = header_view(header, (struct span){ rec->data, rec->size });
	const struct relabel_target to = { header, own.event,
					   own.event ? sample_id_decode(&own).time : 0 };
	auto_error struct error *err = NULL;

	if (rec->in_header || !(own.event || record_type_has_kind(rec->type, KIND_EVENT_ID)))
		return *rec;
	if (rec->type == RECORD_ID_INDEX && id_index_decode(rec).count)
		put_id_index(surplus, rec, changed);
	else
		err = relabel_record(surplus, &own, &to, changed);
	/* Relabeling fails only if a record grows, which it cannot within its own event. */
	return err ? *rec : header_view(header, buffer_span(changed));
}
