#include "format/header/file_header.h"

#include "format/header/pipe_header.h"

/* perf 6.1 refuses a larger attr in a file, though not in a pipe. */
#define PORTABLE_ATTR_SIZE 128

struct section section_decode(struct cursor *c)
{
	struct section section;

	section.offset = cursor_u64(c);
	section.size = cursor_u64(c);
	return section;
}

static void section_put(struct section section, struct buffer *out)
{
	buffer_put_u64(out, section.offset);
	buffer_put_u64(out, section.size);
}

static void decode_bitmap(struct cursor c, unsigned int word_bits, bool *bits)
{
	for (unsigned int first = 0; first < NR_FEATURES; first += word_bits) {
		u64 word = word_bits == 64 ? cursor_u64(&c) : cursor_u32(&c);

		for (unsigned int i = 0; i < word_bits; i++)
			bits[first + i] = word >> i & 1;
	}
}

void file_header_decode(struct cursor *c, struct file_header *file)
{
	bool narrow[NR_FEATURES];

	cursor_bytes(c, PIPE_PREAMBLE_SIZE);
	file->attr_slot_size = cursor_u64(c);
	file->attrs = section_decode(c);
	file->data = section_decode(c);
	file->event_types = section_decode(c);

	/*
	 * The bitmap is made of the recording machine's longs, whose width matters
	 * if it was big-endian. Every perf sets the HOSTNAME bit, which reveals the width.
	 */
	decode_bitmap(*c, 64, file->has_feature);
	decode_bitmap(*c, 32, narrow);
	if (narrow[FEATURE_HOSTNAME] && !file->has_feature[FEATURE_HOSTNAME])
		memcpy(file->has_feature, narrow, sizeof(narrow));
	cursor_bytes(c, NR_FEATURES / 8);
}

void file_header_put(const struct file_header *file, struct buffer *out)
{
	buffer_put_u64(out, PERF_MAGIC);
	buffer_put_u64(out, FILE_HEADER_SIZE);
	buffer_put_u64(out, file->attr_slot_size);
	section_put(file->attrs, out);
	section_put(file->data, out);
	section_put(file->event_types, out);
	for (unsigned int first = 0; first < NR_FEATURES; first += 64) {
		u64 word = 0;

		for (unsigned int i = 0; i < 64; i++)
			word |= (u64)file->has_feature[first + i] << i;
		buffer_put_u64(out, word);
	}
}

static bool is_zero_past(const struct buffer *attr, size_t size)
{
	for (size_t i = size; i < attr->size; i++)
		if (attr->data[i])
			return false;
	return true;
}

/* Returns the size for the attrs of a file, which must all have the same size. */
static size_t common_attr_size(const struct header *header)
{
	size_t common = MIN_ATTR_SIZE;

	for (size_t i = 0; i < header->nr_events; i++) {
		const struct buffer *attr = &header->events[i]->attr;
		size_t size = attr->size;

		if (header->mode == MODE_PIPE && is_zero_past(attr, PORTABLE_ATTR_SIZE))
			size = MIN(size, PORTABLE_ATTR_SIZE);
		common = MAX(common, size);
	}
	return common;
}

/*
 * perf stat record has no samples, and in a pipe it gives no sample type. But perf
 * opens no file of several events unless they have an identifier.
 */
static bool needs_identifier(const struct header *header)
{
	return header->mode == MODE_PIPE && header->nr_events > 1 && !header->mixed_layouts &&
	       !header->events[0]->sample_type;
}

void file_header_put_events(struct file_header *file, const struct header *header, u64 offset,
			    struct buffer *out)
{
	size_t attr_size = common_attr_size(header);
	struct section ids = { offset, 0 };

	for (size_t i = 0; i < header->nr_events; i++)
		event_put_ids(header->events[i], out);
	for (size_t i = 0; i < header->nr_events; i++) {
		ids.size = header->events[i]->nr_ids * sizeof(u64);
		event_put_attr(header->events[i], attr_size, out);
		if (needs_identifier(header))
			store_u64(out->data + out->size - attr_size + ATTR_SAMPLE_TYPE,
				  SAMPLE_IDENTIFIER, out->swap);
		section_put(ids, out);
		ids.offset += ids.size;
	}
	buffer_put(out, header->event_types.data, header->event_types.size);

	file->attr_slot_size = attr_size + SECTION_SIZE;
	file->attrs = (struct section){ ids.offset, header->nr_events * file->attr_slot_size };
	file->event_types.size = header->event_types.size;
	file->event_types.offset = file->event_types.size ? ids.offset + file->attrs.size : 0;
}

void file_header_put_features(struct file_header *file, const struct header *header, u64 offset,
			      struct buffer *out)
{
	for (unsigned int id = 0; id < NR_FEATURES; id++) {
		file->has_feature[id] = header->features[id];
		offset += file->has_feature[id] ? SECTION_SIZE : 0;
	}
	for (unsigned int id = 0; id < NR_FEATURES; id++) {
		if (!header->features[id])
			continue;
		section_put((struct section){ offset, header->features[id]->size }, out);
		offset += header->features[id]->size;
	}
	for (unsigned int id = 0; id < NR_FEATURES; id++)
		if (header->features[id])
			buffer_put(out, header->features[id]->data, header->features[id]->size);
}
