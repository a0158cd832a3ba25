#include "guest.h"

#include "format/header/merge.h"
#include "format/layout/layouts.h"
#include "format/records/ksymbol.h"
#include "format/records/mmap.h"
#include "format/records/task.h"
#include "format/sample.h"

void guest_init(struct guest *guest, const struct vm *vm, struct timebase timebase,
		bool sideband_only)
{
	*guest = (struct guest){ .vm = vm, .sideband_only = sideband_only, .timebase = timebase };
}

void guest_release(struct guest *guest)
{
	sorter_release(&guest->sorter);
	guest_ids_release(&guest->ids);
	relabeling_release(&guest->relabeling);
	relabeling_release(&guest->tracepoints);
	free(guest->merged_events);
}

/* Returns true for the records that perf inject --guest-data keeps. */
static bool is_sideband(const struct record *rec)
{
	struct ksymbol ksymbol;

	if (rec->type != RECORD_KSYMBOL)
		return record_is_mmap(rec) || record_is_task(rec) || record_is_switch(rec) ||
		       rec->type == RECORD_LOST || rec->type == RECORD_TEXT_POKE;
	/* The type decides, even if the name after it is malformed. */
	ksymbol_decode(rec, &ksymbol);
	return ksymbol.type == KSYMBOL_OUT_OF_LINE;
}

bool guest_wants(const struct guest *guest, const struct record *rec)
{
	return !guest->sideband_only || is_sideband(rec);
}

static bool omit(struct guest *guest, const struct record *rec, enum omission why)
{
	guest->counts.omitted[why] += guest_wants(guest, rec);
	return false;
}

static bool can_be_merged(struct guest *guest, const struct record *rec)
{
	struct cursor c = record_body(rec);
	u64 kind;

	switch (rec->type) {
	case RECORD_FINISHED_ROUND:
		return true;
	case RECORD_EVENT_UPDATE:
		/* Names are merged through the header, and a guest's CPUs are not the host's. */
		kind = cursor_u64(&c);
		return (kind == EVENT_UPDATE_UNIT || kind == EVENT_UPDATE_SCALE) &&
		       guest->reader->header.nr_events;
	/* The following records describe the recording, and only the host's are kept. */
	case RECORD_ID_INDEX:
	case RECORD_THREAD_MAP:
	case RECORD_CPU_MAP:
	case RECORD_TIME_CONV:
	case RECORD_FINISHED_INIT:
	case RECORD_BPF_METADATA:
		return false;
	case RECORD_AUX:
	case RECORD_ITRACE_START:
	case RECORD_AUX_OUTPUT_HW_ID:
	case RECORD_AUXTRACE_INFO:
	case RECORD_AUXTRACE:
	case RECORD_AUXTRACE_ERROR:
		return omit(guest, rec, OMITTED_AUX);
	case RECORD_CGROUP:
		return omit(guest, rec, OMITTED_CGROUP);
	default:
		break;
	}
	if (rec->type >= FIRST_USER_RECORD_TYPE)
		return omit(guest, rec, OMITTED_USER_RECORD);
	if (!rec->event)
		return omit(guest, rec, OMITTED_UNATTRIBUTED);
	return !record_is_from_guest(rec) || omit(guest, rec, OMITTED_NESTED);
}

must_check static struct error *take_record(void *context, const struct record *rec)
{
	struct guest *guest = context;
	struct error *err;

	if (rec->in_header)
		return NULL;
	if (rec->type == RECORD_TIME_CONV)
		guest->timebase.guest = cycle_clock_decode(rec);
	if ((err = guest_ids_note(&guest->ids, &guest->reader->header, rec)) ||
	    !can_be_merged(guest, rec))
		return err;
	if (rec->time) {
		probes_offer(&guest->probes,
			     (struct probe){ rec->time, guest_ids_find(&guest->ids, rec)->vcpu });
		if (!guest->first_time || rec->time < guest->first_time)
			guest->first_time = rec->time;
	}
	return sorter_push(&guest->sorter, rec);
}

struct error *guest_read(struct guest *guest, struct filter *filter, struct reader *reader,
			 size_t memory)
{
	struct error *err = reader_read_header(reader);

	if (err)
		return err;
	guest->reader = reader;
	sorter_init(&guest->sorter, &reader->header, memory);
	return filter_read(filter, reader, filter->job.options->progress, take_record, guest);
}

struct error *guest_step(struct guest *guest)
{
	struct record *rec = &guest->next;
	struct error *err;

	do
		err = sorter_pop(&guest->sorter, rec);
	while (!err && rec->data &&
	       (rec->type == RECORD_FINISHED_ROUND ||
		(!rec->event && rec->type != RECORD_EVENT_UPDATE)));

	/* Time never runs backwards, even where an offset makes a counter wrap around. */
	if (!err && rec->data)
		guest->next_time =
			MAX(guest->next_time, timebase_to_host(&guest->timebase, rec->time));
	return err;
}

/* Converts the time that some records hold in their body, beside the time in the sample id. */
static void convert_inner_time(const struct guest *guest, struct buffer *out)
{
	const struct record *rec = &guest->next;
	struct fields fields;

	if (!record_type_has_kind(rec->type, KIND_TIME))
		return;
	/* A record that is cut short still has the fields before the cut. */
	record_parse(&fields, &guest->reader->header, rec);
	for (const struct field_value *v = fields.values; v < fields.values + fields.nr_values; v++)
		if (v->field->kind == KIND_TIME)
			store_u64(out->data + (v->stored.data - rec->data),
				  timebase_to_host(&guest->timebase, v->number), out->swap);
}

/* Returns a field of the sample in `out`, or NULL if the field is shorter than `size`. */
static u8 *field_in(struct buffer *out, const struct header *merged, enum sample_field field,
		    size_t size)
{
	const struct record rec = header_view(merged, buffer_span(out));
	struct span fields[NR_SAMPLE_FIELDS];
	auto_error struct error *err = sample_fields(&rec, field, fields);

	return err || fields[field].size < size ? NULL :
						  out->data + (fields[field].data - rec.data);
}

static void convert_sample_fields(const struct guest *guest, const struct header *merged,
				  struct buffer *out)
{
	const struct event *event = guest->next.event;
	u8 *field;

	/* A tracepoint's raw data starts with the id of its format. */
	if (guest->tracepoints.nr_changes && event_is_tracepoint(event) &&
	    (field = field_in(out, merged, FIELD_RAW, sizeof(u16))))
		store_u16(field, relabeled(&guest->tracepoints, load_u16(field, out->swap)),
			  out->swap);

	/* perf keeps only the host's cgroups, and crashes on looking up a guest's. */
	if (event->sample_type & SAMPLE_CGROUP &&
	    (field = field_in(out, merged, FIELD_CGROUP, sizeof(u64))))
		store_u64(field, 0, out->swap);
}

struct error *guest_put_next(struct guest *guest, const struct header *merged,
			     const struct guest_id *id, struct buffer *out)
{
	const struct record *rec = &guest->next;
	const struct vcpu *vcpu = vm_vcpu(guest->vm, id->vcpu);
	const struct guest_placement placement = {
		.id = id->id,
		.cpu = vcpu ? vcpu->cpu : 0,
		.cpumode = cpumode_in_guest(record_cpumode(rec)),
	};
	const struct relabel_target to = {
		.header = merged,
		.event = guest->merged_events[id->event],
		.time = rec->time ? guest->next_time : 0,
		.placement = rec->event ? &placement : NULL,
	};
	struct error *err;

	/* An inherited counter has an id that no header lists, and that the host may use too. */
	guest->relabeling.others = id->id;
	if ((err = relabel_record(&guest->relabeling, rec, &to, out))) {
		err->offset = NO_OFFSET; /* Sorting has lost the record's offset. */
		return error_at(err, guest_name(guest), NO_OFFSET);
	}
	if (!rec->event)
		return NULL;
	if (rec->type == RECORD_SAMPLE)
		convert_sample_fields(guest, merged, out);
	else
		convert_inner_time(guest, out);
	return NULL;
}
