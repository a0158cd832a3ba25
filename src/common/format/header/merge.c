#include "format/header/merge.h"

#include "base/diag.h"
#include "format/header/tracing_data.h"

static void append_feature(struct header *to, const struct header *from, unsigned int id)
{
	buffer_put(header_feature(to, id), from->features[id]->data, from->features[id]->size);
}

void header_copy_features(struct header *to, const struct header *from)
{
	buffer_put(&to->event_types, from->event_types.data, from->event_types.size);
	for (unsigned int id = 0; id < NR_FEATURES; id++) {
		if (!from->features[id] || id == FEATURE_EVENT_DESC)
			continue;
		if (id != FEATURE_BUILD_ID)
			header_drop_feature(to, id);
		append_feature(to, from, id);
	}
}

void header_clear_sample_times(struct header *header)
{
	buffer_put_zeros(header_reset_feature(header, FEATURE_SAMPLE_TIME), 2 * sizeof(u64));
}

/* Adds `more` to the u32 count that starts the feature. The caller appends the entries. */
static void add_to_count(struct buffer *feature, u32 more)
{
	if (feature->size < sizeof(u32))
		buffer_put_zeros(feature, sizeof(u32) - feature->size);
	store_u32(feature->data, load_u32(feature->data, feature->swap) + more, feature->swap);
}

static void merge_counted_list(struct header *merged, const struct header *other, unsigned int id)
{
	struct buffer *feature = header_feature(merged, id);
	struct cursor c = header_cursor(other, id);

	add_to_count(feature, cursor_u32(&c));
	buffer_put(feature, c.next, c.left);
}

/* Each group is a name, the u32 index of its leader among the events, and its u32 size. */
static void merge_groups(struct header *merged, const struct header *other,
			 const struct event *const *events)
{
	struct buffer *feature = header_feature(merged, FEATURE_GROUP_DESC);
	struct cursor c = header_cursor(other, FEATURE_GROUP_DESC);

	add_to_count(feature, 0);
	for (u32 count = cursor_u32(&c); count; count--) {
		struct span name = cursor_array(&c, cursor_u32(&c), 1);
		u32 leader = cursor_u32(&c), size = cursor_u32(&c);

		if (c.overrun || leader >= other->nr_events)
			return;
		add_to_count(feature, 1);
		buffer_put_u32(feature, name.size);
		buffer_put(feature, name.data, name.size);
		buffer_put_u32(feature, events[leader]->index);
		buffer_put_u32(feature, size);
	}
}

struct error *header_merge_tracing_data(struct header *merged, const struct header *other,
					struct relabeling *renumbered)
{
	if (!other->features[FEATURE_TRACING_DATA])
		return NULL;
	if (merged->features[FEATURE_TRACING_DATA])
		return tracing_data_merge(merged->features[FEATURE_TRACING_DATA],
					  other->features[FEATURE_TRACING_DATA], renumbered);
	append_feature(merged, other, FEATURE_TRACING_DATA);
	return NULL;
}

struct error *header_merge_features(struct header *merged, const struct header *other,
				    const struct event *const *events, const char *name)
{
	struct error *err = header_merge_tracing_data(merged, other, NULL);

	for (unsigned int id = 0; !err && id < NR_FEATURES; id++) {
		const struct buffer *ours = merged->features[id], *theirs = other->features[id];

		if (!theirs || id == FEATURE_BUILD_ID || id == FEATURE_EVENT_DESC ||
		    id == FEATURE_AUXTRACE)
			continue;
		if (id == FEATURE_GROUP_DESC)
			merge_groups(merged, other, events);
		else if (id == FEATURE_BPF_PROG_INFO || id == FEATURE_BPF_BTF)
			merge_counted_list(merged, other, id);
		else if (!ours)
			append_feature(merged, other, id);
		else if (id >= NR_KNOWN_FEATURES &&
			 !span_equal(buffer_span(ours), buffer_span(theirs)))
			diag_unresolved(name, "its feature %u gives way to an earlier input's", id);
	}
	return err;
}

void header_merge_build_ids(struct header *merged, const struct header *other,
			    const struct path_ids *all_inputs, struct path_ids *listed)
{
	struct cursor theirs = header_cursor(other, FEATURE_BUILD_ID);
	struct build_id_entry entry;
	struct buffer *table;
	struct record rec;

	if (!other->features[FEATURE_BUILD_ID])
		return;
	table = header_feature(merged, FEATURE_BUILD_ID);
	while (build_id_table_next(&theirs, &rec) && build_id_entry_decode(&rec, &entry)) {
		const struct path_id *known = path_ids_find(all_inputs, entry.path);

		if (record_is_from_guest(&rec) ||
		    (known && !known->ambiguous && !path_ids_find(listed, entry.path)))
			buffer_put(table, rec.data, rec.size);
		path_ids_note(listed, &entry);
	}
}

void header_merge_guest_features(struct header *merged, const struct header *guest,
				 const struct event *const *events, pid_t machine)
{
	struct cursor table = header_cursor(guest, FEATURE_BUILD_ID);
	struct build_id_entry entry;
	struct record rec;

	while (build_id_table_next(&table, &rec) && build_id_entry_decode(&rec, &entry)) {
		if (record_is_from_guest(&rec))
			continue;
		entry.machine = machine;
		entry.cpumode = cpumode_in_guest(entry.cpumode);
		build_id_entry_put(&entry, header_feature(merged, FEATURE_BUILD_ID));
	}
	if (guest->features[FEATURE_GROUP_DESC])
		merge_groups(merged, guest, events);
}

void header_merge_branch_stack(struct header *merged, const struct header *other)
{
	if (!other->features[FEATURE_BRANCH_STACK])
		header_drop_feature(merged, FEATURE_BRANCH_STACK);
}
