#include "format/header/merge.h"

/* Counts `more` entries, which the caller appends. */
static void add_to_count(struct buffer *feature, u32 more)
{
	if (feature->size < sizeof(u32))
		buffer_put_zeros(feature, sizeof(u32) - feature->size);
	store_u32(feature->data, load_u32(feature->data, feature->swap) + more, feature->swap);
}

void feature_append_entries(struct header *ours, const struct header *theirs, enum feature_id id)
{
	struct buffer *feature = header_feature(ours, id);
	struct cursor c = header_cursor(theirs, id);

	add_to_count(feature, cursor_u32(&c));
	buffer_put(feature, c.next, c.left);
}

/* Each group is a name, the u32 place of its leader among the events, and its u32 size. */
void feature_append_groups(struct header *ours, const struct header *theirs,
			   const struct event *const *places)
{
	struct buffer *feature = header_feature(ours, FEATURE_GROUP_DESC);
	struct cursor c = header_cursor(theirs, FEATURE_GROUP_DESC);

	add_to_count(feature, 0);
	for (u32 count = cursor_u32(&c); count; count--) {
		struct span name = cursor_array(&c, cursor_u32(&c), 1);
		u32 leader = cursor_u32(&c), size = cursor_u32(&c);

		if (c.overrun || leader >= theirs->nr_events)
			return;
		add_to_count(feature, 1);
		buffer_put_u32(feature, name.size);
		buffer_put(feature, name.data, name.size);
		buffer_put_u32(feature, places[leader]->index);
		buffer_put_u32(feature, size);
	}
}
