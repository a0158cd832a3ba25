#include "format/relabel.h"

#include "base/alloc.h"
#include "format/layout/layouts.h"
#include "format/sample.h"

void relabeling_release(struct relabeling *relabeling)
{
	id_map_release(&relabeling->change_of);
	free(relabeling->new_ids);
	*relabeling = (struct relabeling){ 0 };
}

void relabeling_add(struct relabeling *relabeling, u64 from, u64 to)
{
	ARRAY_APPEND(relabeling->new_ids, relabeling->nr_changes, to);
	id_map_set(&relabeling->change_of, from, relabeling->nr_changes);
}

u64 relabeled(const struct relabeling *relabeling, u64 id)
{
	const u32 number = id_map_get(&relabeling->change_of, id);

	if (number)
		return relabeling->new_ids[number - 1];
	return relabeling->others ? relabeling->others : id;
}

void attr_add_identifier(struct buffer *attr)
{
	store_u64(attr->data + ATTR_SAMPLE_TYPE,
		  attr_get(attr, ATTR_SAMPLE_TYPE) | SAMPLE_IDENTIFIER, attr->swap);
	attr_set_flag(attr, ATTR_SAMPLE_ID_ALL, true);
}

struct error *relabel_event(struct header *header, const struct event *model,
			    const struct buffer *attr, const struct buffer *ids)
{
	/* perf steps by an attr's declared size, so extra bytes would hide the next attr. */
	struct span declared = { attr->data, attr_declared_size(attr->data, attr->swap) };
	struct error *err = header_add_event(header, declared, buffer_span(ids));

	if (!err && model->name)
		header_name_event(header, header->events[header->nr_events - 1], model->name,
				  SIZE_MAX);
	return err;
}

static enum field_edit relabel_field(void *relabeling, const struct fields *fields,
				     struct field_value *value)
{
	if (value->field->kind != KIND_EVENT_ID)
		return EDIT_KEEP;
	value->number = relabeled(relabeling, value->number);
	return EDIT_REPLACE;
}

/* Puts what lies between the header and the sample id of any record but a SAMPLE. */
static void put_body(const struct relabeling *relabeling, const struct header *header,
		     const struct record *rec, struct buffer *out)
{
	const struct field_editor editor = { relabel_field, (void *)relabeling };
	struct cursor body = record_body(rec);
	struct fields fields;

	body.left -= rec->event ? rec->event->trailer.size : 0;
	if (!record_type_has_kind(rec->type, KIND_EVENT_ID)) {
		buffer_put(out, body.next, body.left);
		return;
	}
	/* No size changes, and the rest of a malformed record is copied, so nothing can fail. */
	fields_parse(&fields, record_layout(rec->type), body, header, rec);
	fields_put(&fields, &editor, out);
}

/* Relabels the counters of a SAMPLE whose fields have moved by `shift` bytes in `out`. */
static void relabel_counters(const struct relabeling *relabeling, const struct record *rec,
			     struct buffer *out, size_t shift)
{
	const struct counters counters = record_counters(rec);

	for (size_t i = 0; counters.first_id && i < counters.count; i++) {
		u8 *id = out->data + shift + counters.first_id + i * counters.stride;

		store_u64(id, relabeled(relabeling, load_u64(id, out->swap)), out->swap);
	}
}

static struct sample_id new_sample_id(const struct relabeling *relabeling, const struct record *rec,
				      const struct relabel_target *to)
{
	struct sample_id id = sample_id_decode(rec);

	id.id = relabeled(relabeling, id.id);
	id.stream_id = relabeled(relabeling, id.stream_id);
	id.time = to->time;
	if (to->placement) {
		id.id = to->placement->id;
		id.cpu = to->placement->cpu;
	}
	/* A capture with one event needs no ids, and id 0 stands for the first event. */
	if (header_find_event(to->header, id.id) != to->event)
		id.id = to->event->ids[0];
	return id;
}

static void put_sample(const struct relabeling *relabeling, const struct record *rec,
		       const struct relabel_target *to, struct buffer *out)
{
	const struct field_offsets *at = &to->event->sample;
	const size_t gained = at->size - rec->event->sample.size;
	struct sample_id id = new_sample_id(relabeling, rec, to);
	struct cursor body = record_body(rec);

	buffer_put_zeros(out, gained);
	buffer_put(out, body.next, body.left);
	if (at->identifier)
		store_u64(out->data + at->identifier, id.id, out->swap);
	if (at->id)
		store_u64(out->data + at->id, id.id, out->swap);
	if (at->stream_id)
		store_u64(out->data + at->stream_id, id.stream_id, out->swap);
	if (at->time && id.time)
		store_u64(out->data + at->time, id.time, out->swap);
	if (at->cpu)
		store_u32(out->data + at->cpu, id.cpu, out->swap);
	if (rec->event->sample_type & SAMPLE_READ)
		relabel_counters(relabeling, rec, out, gained);
}

struct error *relabel_record(const struct relabeling *relabeling, const struct record *rec,
			     const struct relabel_target *to, struct buffer *out)
{
	out->size = 0;
	record_begin(out, rec->type,
		     to->placement ? (rec->misc & ~MISC_CPUMODE) | to->placement->cpumode :
				     rec->misc);
	if (rec->event && rec->type == RECORD_SAMPLE) {
		put_sample(relabeling, rec, to, out);
	} else {
		put_body(relabeling, to->header, rec, out);
		if (rec->event) {
			struct sample_id id = new_sample_id(relabeling, rec, to);

			sample_id_put(to->event, &id, out);
		}
	}
	if (!record_end(out, 0))
		return record_error(rec, "it has no room for an identifier; record with "
					 "--sample-identifier, or a smaller stack size");
	buffer_put(out, rec->data + rec->own_size, rec->size - rec->own_size);
	return NULL;
}
