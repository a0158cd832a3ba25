#include "merged_header.h"

#include "base/diag.h"
#include "format/build_id.h"
#include "format/header/event_desc.h"
#include "format/header/merge.h"
#include "format/header/pipe_header.h"
#include "format/header/tracing_data.h"

/*
 * New ids start above this. A kernel counts from 1, so they meet neither those of
 * an event that the host announces late nor those of inherited counters.
 */
#define LAST_KERNEL_ID BIT(40)

void joint_release(struct joint *joint)
{
	header_release(&joint->header);
	free(joint->host_events);
}

static const struct event *last_event(const struct joint *joint)
{
	return joint->header.events[joint->header.nr_events - 1];
}

must_check static struct error *add_host_event(struct joint *joint, const struct event *event)
{
	auto_buffer struct buffer attr = { .swap = joint->header.swap }, ids = attr;
	struct error *err;

	event_put_attr(event, event->attr.size, &attr);
	attr_add_identifier(&attr);
	event_put_ids(event, &ids);
	if (!ids.size)
		buffer_put_u64(&ids, ++joint->last_id);
	if ((err = relabel_event(&joint->header, event, &attr, &ids)))
		return err;
	ARRAY_APPEND(joint->host_events, joint->nr_host_events, last_event(joint));
	return NULL;
}

static void copy_feature(struct header *to, const struct header *from, unsigned int id)
{
	buffer_put(header_feature(to, id), from->features[id]->data, from->features[id]->size);
}

struct error *joint_init(struct joint *joint, struct header *host)
{
	struct header *header = &joint->header;
	struct error *err = NULL;

	*joint = (struct joint){ { host->swap, host->mode }, .last_id = LAST_KERNEL_ID };
	header->event_types.swap = host->swap;
	buffer_put(&header->event_types, host->event_types.data, host->event_types.size);
	for (unsigned int id = 0; id < NR_FEATURES; id++)
		if (host->features[id] && id != FEATURE_EVENT_DESC)
			copy_feature(header, host, id);
	buffer_put_zeros(header_reset_feature(header, FEATURE_SAMPLE_TIME), 2 * sizeof(u64));

	event_desc_read(host);
	for (size_t i = 0; i < host->nr_events; i++)
		for (size_t j = 0; j < host->events[i]->nr_ids; j++)
			joint->last_id = MAX(joint->last_id, host->events[i]->ids[j]);
	for (size_t i = 0; !err && i < host->nr_events; i++)
		err = add_host_event(joint, host->events[i]);
	return err;
}

/* The host's perf refuses a file with attrs longer than its own, even if only by zeros. */
static size_t guest_attr_size(const struct joint *joint, const struct event *event)
{
	size_t size = event->attr.size;

	if (!joint->nr_host_events)
		return size;
	while (size > joint->host_events[0]->attr.size && !event->attr.data[size - 1])
		size--;
	return MIN(align_up(size, sizeof(u64)), event->attr.size);
}

must_check static struct error *add_guest_event(struct joint *joint, struct guest *guest,
						const struct event *event, const struct buffer *ids)
{
	auto_buffer struct buffer attr = { .swap = joint->header.swap };
	struct error *err;

	event_put_attr(event, guest_attr_size(joint, event), &attr);
	attr_add_identifier(&attr);
	attr_set_flag(&attr, ATTR_EXCLUDE_HOST, true);
	attr_set_flag(&attr, ATTR_EXCLUDE_GUEST, false);
	if (event_is_tracepoint(event))
		store_u64(attr.data + ATTR_CONFIG,
			  relabeled(&guest->tracepoints, attr_get(&attr, ATTR_CONFIG)), attr.swap);
	if ((err = relabel_event(&joint->header, event, &attr, ids)))
		return err;
	guest->merged_events[event->index] = last_event(joint);
	return NULL;
}

/* EVENT_DESC cannot skip an event, and perf works out no name for one that it lists. */
static void forget_names_after_a_gap(const struct joint *joint, struct guest *guest)
{
	const struct header *theirs = &guest->reader.header;
	bool had_names = false;

	if (!joint->header.nr_events || last_event(joint)->name)
		return;
	for (size_t i = 0; i < theirs->nr_events; i++) {
		had_names |= !!theirs->events[i]->name;
		free(theirs->events[i]->name);
		theirs->events[i]->name = NULL;
	}
	if (had_names)
		diag_unresolved(guest_name(guest), "its events follow some that have no names, "
						   "so perf is left to name them too");
}

must_check static struct error *add_guest_events(struct joint *joint, struct guest *guest)
{
	struct header *theirs = &guest->reader.header;
	auto_free struct buffer *ids = xzalloc(theirs->nr_events * sizeof(*ids));
	struct error *err = NULL;

	for (struct guest_id *id = guest->ids.table; id; id = id->hh.next) {
		id->id = ++joint->last_id;
		ids[id->event].swap = theirs->swap;
		buffer_put_u64(&ids[id->event], id->id);
		if (id->key.own)
			relabeling_add(&guest->relabeling, id->key.own, id->id);
	}
	relabeling_seal(&guest->relabeling);

	event_desc_read(theirs);
	forget_names_after_a_gap(joint, guest);
	guest->merged_events = xresize(NULL, theirs->nr_events, sizeof(struct event *));
	for (size_t i = 0; i < theirs->nr_events; i++) {
		if (!err)
			err = add_guest_event(joint, guest, theirs->events[i], &ids[i]);
		buffer_release(&ids[i]);
	}
	return err;
}

must_check static struct error *add_tracing_data(struct header *header, const struct header *theirs,
						 struct relabeling *renumbered)
{
	if (!theirs->features[FEATURE_TRACING_DATA])
		return NULL;
	if (header->features[FEATURE_TRACING_DATA])
		return tracing_data_merge(header->features[FEATURE_TRACING_DATA],
					  theirs->features[FEATURE_TRACING_DATA], renumbered);
	copy_feature(header, theirs, FEATURE_TRACING_DATA);
	return NULL;
}

static void add_build_ids(struct header *header, const struct guest *guest)
{
	struct cursor table = header_cursor(&guest->reader.header, FEATURE_BUILD_ID);
	struct build_id_entry entry;
	struct record rec;

	while (build_id_table_next(&table, &rec) && build_id_entry_decode(&rec, &entry)) {
		if (record_is_from_guest(&rec))
			continue;
		entry.machine = guest->vm->pid;
		entry.cpumode = cpumode_in_guest(entry.cpumode);
		build_id_entry_put(&entry, header_feature(header, FEATURE_BUILD_ID));
	}
}

struct error *joint_add_guest(struct joint *joint, struct guest *guest)
{
	const struct header *theirs = &guest->reader.header;
	struct header *header = &joint->header;
	struct error *err;

	if (theirs->swap != header->swap)
		return error_new(ERROR_INPUT, "its byte order is not the host's");
	if ((err = guest_ids_seal(&guest->ids, theirs)) ||
	    (err = add_tracing_data(header, theirs, &guest->tracepoints)))
		return err;
	relabeling_seal(&guest->tracepoints);
	if ((err = add_guest_events(joint, guest)))
		return err;

	add_build_ids(header, guest);
	if (theirs->features[FEATURE_GROUP_DESC])
		feature_append_groups(header, theirs, guest->merged_events);
	/* It makes perf report show branches instead of samples. */
	if (!theirs->features[FEATURE_BRANCH_STACK] && !guest->sideband_only)
		header_drop_feature(header, FEATURE_BRANCH_STACK);
	return NULL;
}

must_check static struct error *add_late_event(struct joint *joint, const struct event *event,
					       struct record *rec, struct buffer *out)
{
	struct error *err;

	for (size_t i = 0; i < event->nr_ids; i++)
		if (event->ids[i] > LAST_KERNEL_ID && event->ids[i] <= joint->last_id)
			return record_error(rec, "a guest has been given this event's id; "
						 "convert the host's capture to a file first");
	if ((err = add_host_event(joint, event)))
		return err;

	out->size = 0;
	record_begin(out, RECORD_ATTR, 0);
	event_put_attr(last_event(joint), event->attr.size, out);
	event_put_ids(last_event(joint), out);
	record_end(out, 0);
	*rec = record_at(out->data, out->swap);
	rec->in_header = true;
	return NULL;
}

struct error *joint_follow_host(struct joint *joint, const struct header *host, struct record *rec,
				struct buffer *out)
{
	if (rec->type == RECORD_ATTR)
		return add_late_event(joint, host->events[joint->nr_host_events], rec, out);
	if (rec->type == RECORD_TRACING_DATA)
		return add_tracing_data(&joint->header, host, NULL);
	return pipe_header_absorb(&joint->header, rec);
}
