#include "stream/read/file_reader.h"

#include "base/alloc.h"
#include "format/header/event_desc.h"

static bool lies_within(const struct input *in, struct section section)
{
	return section.offset <= in->size && section.size <= in->size - section.offset;
}

must_check static struct error *read_section(struct input *in, struct section section,
					     const char *what, struct buffer *out)
{
	struct error *err;

	out->size = 0;
	if (lies_within(in, section)) {
		if (section.size > MAX_FEATURE_SIZE)
			return error_input_at(NULL, section.offset,
					      "%s is past the limit of %zu MiB", what,
					      MAX_FEATURE_SIZE / MIB);
		in->position = section.offset;
		if ((err = input_read_up_to(in, out, section.size)))
			return err;
	}
	if (out->size == section.size)
		return NULL;
	return error_input_at(NULL, MIN(section.offset, in->size),
			      "the input is cut short: %s lies past its end", what);
}

must_check static struct error *read_events(struct input *in, const struct file_header *file,
					    struct header *header)
{
	auto_buffer struct buffer attrs = { .swap = header->swap }, ids = { 0 };
	struct cursor c;
	struct error *err;

	if (file->attr_slot_size < MIN_ATTR_SIZE + SECTION_SIZE ||
	    file->attrs.size % file->attr_slot_size)
		return error_input_at(NULL, 2 * sizeof(u64),
				      "the header gives attrs an impossible size");
	if ((err = read_section(in, file->attrs, "the attr section", &attrs)))
		return err;

	for (c = buffer_cursor(&attrs); c.left;) {
		u64 offset = file->attrs.offset + attrs.size - c.left;
		struct span attr = cursor_array(&c, file->attr_slot_size - SECTION_SIZE, 1);

		if ((err = read_section(in, section_decode(&c), "an event's id section", &ids)))
			return err;
		if ((err = header_add_event(header, attr, buffer_span(&ids))))
			return error_at(err, NULL, offset);
	}
	return NULL;
}

/* Reads every feature that is whole, and returns the first failure. */
must_check static struct error *read_features(struct input *in, const struct file_header *file,
					      struct header *header)
{
	struct section place = { file->data.offset + file->data.size, SECTION_SIZE };
	auto_buffer struct buffer entry = { .swap = header->swap };
	struct error *first = NULL, *err;
	u64 total = 0;

	for (unsigned int id = 0; id < NR_FEATURES; id++) {
		auto_free char *what = NULL;
		struct section section;
		struct cursor c;

		if (!file->has_feature[id])
			continue;
		if ((err = read_section(in, place, "the feature table", &entry)))
			return error_first(first, err);
		place.offset += SECTION_SIZE;

		c = buffer_cursor(&entry);
		what = xasprintf("feature %u", id);
		section = section_decode(&c);
		if (lies_within(in, section) && total + section.size > MAX_FEATURE_SIZE)
			err = error_input_at(NULL, section.offset,
					     "%s takes the features past the limit of %zu MiB",
					     what, MAX_FEATURE_SIZE / MIB);
		else if (!(err = read_section(in, section, what, header_feature(header, id))))
			total += section.size;
		if (!err && total > in->size)
			err = error_input_at(NULL, place.offset - SECTION_SIZE,
					     "%s overlaps other features", what);
		if (err)
			header_drop_feature(header, id);
		first = error_first(first, err);
	}
	return first;
}

struct error *file_read_sections(struct input *in, struct header *header, struct section *data,
				 struct error **damage)
{
	auto_buffer struct buffer fixed = { .swap = header->swap };
	struct file_header file;
	struct error *err;
	struct cursor c;

	if ((err = read_section(in, (struct section){ 0, FILE_HEADER_SIZE }, "the header", &fixed)))
		return err;
	c = buffer_cursor(&fixed);
	file_header_decode(&c, &file);
	if (file.data.offset < FILE_HEADER_SIZE || file.data.offset > INT64_MAX ||
	    file.data.size > INT64_MAX - file.data.offset)
		return error_input_at(NULL, 0, "the header puts the data in an impossible place");
	if ((err = read_events(in, &file, header)))
		return err;

	*data = file.data;
	*damage =
		read_section(in, file.event_types, "the event type section", &header->event_types);
	if (data->size)
		*damage = error_first(*damage, read_features(in, &file, header));
	event_desc_read(header);
	return NULL;
}
