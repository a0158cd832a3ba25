/*
 * This file reads EVENT_DESC without its layout table, so that a feature that is cut short
 * still gives the names before the cut.
 */
#include "format/header/event_desc.h"

#include "base/alloc.h"

#define NAME_ALIGNMENT 64

/* Returns the feature's name for each of the header's events. A missing name is empty. */
static struct span *stored_names(const struct header *header)
{
	struct span *names = xzalloc(header->nr_events * sizeof(*names));
	struct cursor c = header_cursor(header, FEATURE_EVENT_DESC);
	u32 count = cursor_u32(&c), attr_size = cursor_u32(&c);

	for (size_t i = 0; i < MIN(count, header->nr_events) && !c.overrun; i++) {
		u32 nr_ids;

		cursor_bytes(&c, attr_size);
		nr_ids = cursor_u32(&c);
		names[i] = cursor_array(&c, cursor_u32(&c), 1);
		if (names[i].size)
			names[i].size = strnlen((const char *)names[i].data, names[i].size);
		cursor_array(&c, nr_ids, sizeof(u64));
	}
	return names;
}

void event_desc_read(struct header *header)
{
	auto_free struct span *names = stored_names(header);

	for (size_t i = 0; i < header->nr_events; i++)
		if (names[i].size && !header->events[i]->name)
			header_name_event(header, header->events[i], (const char *)names[i].data,
					  names[i].size);
}

static bool names_agree(const struct header *header)
{
	auto_free struct span *names = stored_names(header);

	for (size_t i = 0; i < header->nr_events; i++) {
		const char *name = header->events[i]->name;

		if (!name || !*name)
			continue;
		if (!names[i].data || strlen(name) != names[i].size ||
		    memcmp(name, names[i].data, names[i].size) != 0)
			return false;
	}
	return true;
}

void event_desc_update(struct header *header)
{
	struct buffer *out;
	size_t attr_size = 0, count = 0;

	event_desc_read(header);
	if (names_agree(header))
		return;

	/* perf works out names for the events past the last one listed. */
	for (size_t i = 0; i < header->nr_events; i++) {
		attr_size = MAX(attr_size, header->events[i]->attr.size);
		if (header->events[i]->name)
			count = i + 1;
	}
	out = header_reset_feature(header, FEATURE_EVENT_DESC);
	buffer_put_u32(out, count);
	buffer_put_u32(out, attr_size);
	for (size_t i = 0; i < count; i++) {
		const struct event *event = header->events[i];
		const char *name = event->name ? event->name : "";

		event_put_attr(event, attr_size, out);
		buffer_put_u32(out, event->nr_ids);
		buffer_put_u32(out, align_up(strlen(name) + 1, NAME_ALIGNMENT));
		buffer_put_text(out, name, strlen(name), NAME_ALIGNMENT);
		event_put_ids(event, out);
	}
}
