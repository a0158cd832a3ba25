#include "merged_header.h"

#include "base/diag.h"
#include "format/header/event_desc.h"
#include "format/header/merge.h"
#include "format/header/pipe_header.h"

/*
 * New ids start above this number. A kernel counts its ids from 1, so the new ids clash
 * neither with an event that the host announces late nor with an inherited counter.
 */
#define LAST_KERNEL_ID BIT(40)

void merged_header_release(struct merged_header *merged)
{
	header_release(&merged->header);
	free(merged->host_events);
}

static const struct event *last_event(const struct merged_header *merged)
{
	return merged->header.events[merged->header.nr_events - 1];
}

must_check static struct error *add_host_event(struct merged_header *merged,
					       const struct event *event)
{
	auto_buffer struct buffer attr = { .swap = merged->header.swap }, ids = attr;
	struct error *err;

	event_put_attr(event, event->attr.size, &attr);
	attr_add_identifier(&attr);
	event_put_ids(event, &ids);
	if (!ids.size)
		buffer_put_u64(&ids, ++merged->last_id);
	if ((err = relabel_event(&merged->header, event, &attr, &ids)))
		return err;
	ARRAY_APPEND(merged->host_events, merged->nr_host_events, last_event(merged));
	return NULL;
}

struct error *merged_header_init(struct merged_header *merged, struct header *host)
{
	struct header *header = &merged->header;
	struct error *err = NULL;

	*merged = (struct merged_header){ header_like(host), .last_id = LAST_KERNEL_ID };
	header_copy_features(header, host);
	header_clear_sample_times(header);

	event_desc_read(host);
	for (size_t i = 0; i < host->nr_events; i++)
		for (size_t j = 0; j < host->events[i]->nr_ids; j++)
			merged->last_id = MAX(merged->last_id, host->events[i]->ids[j]);
	for (size_t i = 0; !err && i < host->nr_events; i++)
		err = add_host_event(merged, host->events[i]);
	return err;
}

/* Returns the attr's size without excess zeros: the host's perf refuses a longer attr. */
static size_t guest_attr_size(const struct merged_header *merged, const struct event *event)
{
	size_t size = event->attr.size;

	if (!merged->nr_host_events)
		return size;
	while (size > merged->host_events[0]->attr.size && !event->attr.data[size - 1])
		size--;
	return MIN(align_up(size, sizeof(u64)), event->attr.size);
}

must_check static struct error *add_guest_event(struct merged_header *merged, struct guest *guest,
						const struct event *event, const struct buffer *ids)
{
	auto_buffer struct buffer attr = { .swap = merged->header.swap };
	struct error *err;

	event_put_attr(event, guest_attr_size(merged, event), &attr);
	attr_add_identifier(&attr);
	attr_set_flag(&attr, ATTR_EXCLUDE_HOST, true);
	attr_set_flag(&attr, ATTR_EXCLUDE_GUEST, false);
	if (event_is_tracepoint(event))
		store_u64(attr.data + ATTR_CONFIG,
			  relabeled(&guest->tracepoints, attr_get(&attr, ATTR_CONFIG)), attr.swap);
	if ((err = relabel_event(&merged->header, event, &attr, ids)))
		return err;
	guest->merged_events[event->index] = last_event(merged);
	return NULL;
}

/*
 * Drops the guest's event names if an unnamed event precedes them. EVENT_DESC cannot skip an
 * event, and perf would not work out a name for an event that is listed there.
 */
static void forget_names_after_a_gap(const struct merged_header *merged, struct guest *guest)
{
	const struct header *theirs = &guest->reader->header;
	bool had_names = false;

	if (!merged->header.nr_events || last_event(merged)->name)
		return;
	for (size_t i = 0; i < theirs->nr_events; i++) {
		had_names |= !!theirs->events[i]->name;
		free(theirs->events[i]->name);
		theirs->events[i]->name = NULL;
	}
	if (had_names)
		diag_unresolved(guest_name(guest),
				"its events lose their recorded names, because an earlier "
				"capture's have none; perf makes names from their types, and no "
				"sample is lost");
}

must_check static struct error *add_guest_events(struct merged_header *merged, struct guest *guest)
{
	struct header *theirs = &guest->reader->header;
	auto_free struct buffer *ids = xzalloc(theirs->nr_events * sizeof(*ids));
	struct error *err = NULL;

	guest_ids_renumber(&guest->ids, &merged->last_id, &guest->relabeling);
	for (const struct guest_id *id = guest->ids.table; id; id = id->hh.next) {
		ids[id->event].swap = theirs->swap;
		buffer_put_u64(&ids[id->event], id->id);
	}

	event_desc_read(theirs);
	forget_names_after_a_gap(merged, guest);
	guest->merged_events = xresize(NULL, theirs->nr_events, sizeof(struct event *));
	for (size_t i = 0; i < theirs->nr_events; i++) {
		if (!err)
			err = add_guest_event(merged, guest, theirs->events[i], &ids[i]);
		buffer_release(&ids[i]);
	}
	return err;
}

struct error *merged_header_add_guest(struct merged_header *merged, struct guest *guest)
{
	const struct header *theirs = &guest->reader->header;
	struct header *header = &merged->header;
	struct error *err;

	if (theirs->swap != header->swap)
		return error_new(ERROR_INPUT,
				 "its byte order is not the host's, so it cannot be merged");
	if ((err = guest_ids_seal(&guest->ids, theirs)) ||
	    (err = header_merge_tracing_data(header, theirs, &guest->tracepoints)))
		return err;
	if ((err = add_guest_events(merged, guest)))
		return err;

	header_merge_guest_features(header, theirs, guest->merged_events, guest->vm->pid);
	if (!guest->sideband_only)
		header_merge_branch_stack(header, theirs);
	return NULL;
}

must_check static struct error *add_late_event(struct merged_header *merged,
					       const struct event *event, struct record *rec,
					       struct buffer *out)
{
	struct error *err;

	for (size_t i = 0; i < event->nr_ids; i++)
		if (event->ids[i] > LAST_KERNEL_ID && event->ids[i] <= merged->last_id)
			return record_error(
				rec,
				"the host adds an event whose id was already given to a guest; "
				"save the host's capture with pd-cat -o FILE, and merge that");
	if ((err = add_host_event(merged, event)))
		return err;

	out->size = 0;
	record_begin(out, RECORD_ATTR, 0);
	event_put_attr(last_event(merged), event->attr.size, out);
	event_put_ids(last_event(merged), out);
	record_end(out, 0);
	*rec = record_at(out->data, out->swap);
	rec->in_header = true;
	return NULL;
}

struct error *merged_header_follow_host(struct merged_header *merged, const struct header *host,
					struct record *rec, struct buffer *out)
{
	if (rec->type == RECORD_ATTR)
		return add_late_event(merged, host->events[merged->nr_host_events], rec, out);
	if (rec->type == RECORD_TRACING_DATA)
		return header_merge_tracing_data(&merged->header, host, NULL);
	return pipe_header_absorb(&merged->header, rec);
}
