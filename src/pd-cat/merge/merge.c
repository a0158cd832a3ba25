#include "merge.h"

#include "base/diag.h"
#include "conflicts.h"
#include "events.h"
#include "format/header/event_desc.h"
#include "format/header/merge.h"
#include "format/header/tracing_data.h"
#include "format/records/task.h"

/* The table goes by path, so it cannot tell two builds apart. merge_record() does that. */
static void append_build_ids(struct merge *merge, struct path_ids *listed, struct cursor theirs)
{
	struct buffer *table = header_feature(&merge->header, FEATURE_BUILD_ID);
	struct build_id_entry entry;
	struct record rec;

	while (build_id_table_next(&theirs, &rec) && build_id_entry_decode(&rec, &entry)) {
		const struct path_id *anywhere = path_ids_find(&merge->build_ids, entry.path);

		if (record_is_from_guest(&rec) ||
		    (anywhere && !anywhere->ambiguous && !path_ids_find(listed, entry.path)))
			buffer_put(table, rec.data, rec.size);
		path_ids_note(listed, &entry);
	}
}

must_check static struct error *merge_feature(struct merge *merge, struct path_ids *listed,
					      const struct capture *capture, unsigned int id)
{
	const struct header *header = &capture->reader.header;
	const struct buffer *theirs = header->features[id];
	struct buffer *ours = merge->header.features[id];

	if (id == FEATURE_EVENT_DESC || id == FEATURE_AUXTRACE)
		return NULL;
	if (id == FEATURE_BUILD_ID)
		append_build_ids(merge, listed, header_cursor(header, id));
	else if (id == FEATURE_GROUP_DESC)
		feature_append_groups(&merge->header, header, capture->merged_events);
	else if (id == FEATURE_BPF_PROG_INFO || id == FEATURE_BPF_BTF)
		feature_append_entries(&merge->header, header, id);
	else if (!ours)
		buffer_put(header_feature(&merge->header, id), theirs->data, theirs->size);
	else if (id == FEATURE_TRACING_DATA)
		return tracing_data_merge(ours, theirs, NULL);
	else if (id >= NR_KNOWN_FEATURES && !span_equal(buffer_span(ours), buffer_span(theirs)))
		diag_unresolved(capture_name(capture),
				"its feature %u gives way to an earlier input's", id);
	return NULL;
}

must_check static struct error *merge_features(struct merge *merge, const struct capture *captures,
					       size_t count)
{
	on_scope_exit(path_ids_release) struct path_ids listed = { 0 };
	bool all_have_branches = true;

	for (const struct capture *capture = captures; capture < captures + count; capture++) {
		struct buffer *const *features = capture->reader.header.features;

		for (unsigned int id = 0; id < NR_FEATURES; id++) {
			auto_error struct error *err =
				features[id] ? merge_feature(merge, &listed, capture, id) : NULL;

			if (err)
				return error_new(ERROR_INPUT,
						 "cannot merge %s with the inputs before it: %s",
						 capture_name(capture), err->cause);
		}
		all_have_branches &= !!features[FEATURE_BRANCH_STACK];
	}
	/* It makes perf report show branches instead of samples. */
	if (!all_have_branches)
		header_drop_feature(&merge->header, FEATURE_BRANCH_STACK);
	event_desc_update(&merge->header);
	return NULL;
}

static void index_build_ids(struct merge *merge, const struct capture *capture)
{
	for (const struct path_id *id = capture->build_ids.by_path; id; id = id->hh.next) {
		struct build_id_entry entry = id->entry;

		if (id->ambiguous)
			entry.id.size = 0;
		path_ids_note(&merge->build_ids, &entry);
	}
}

struct error *merge_init(struct merge *merge, struct capture *captures, size_t count)
{
	struct header *header = &merge->header;
	struct error *err;

	*merge = (struct merge){ .first_time = UINT64_MAX };
	header->swap = merge->relabeled.swap = merge->stamped.swap = captures->reader.header.swap;
	for (size_t i = 0; i < count; i++) {
		if (captures[i].reader.header.mode == MODE_PIPE)
			header->mode = MODE_PIPE;
		if (captures[i].first_time)
			merge->first_time = MIN(merge->first_time, captures[i].first_time);
		index_build_ids(merge, &captures[i]);
	}
	if ((err = reconcile(captures, count)) || (err = merge_events(header, captures, count)))
		return err;
	return merge_features(merge, captures, count);
}

void merge_release(struct merge *merge)
{
	header_release(&merge->header);
	path_ids_release(&merge->build_ids);
	buffer_release(&merge->relabeled);
	buffer_release(&merge->stamped);
}

/*
 * perf record starts with a snapshot of the running processes, at time 0. One that
 * an earlier input also has may have changed, so its snapshot gets its true time.
 */
static u64 time_in_merge(const struct merge *merge, const struct capture *capture,
			 const struct record *rec)
{
	struct cursor body = record_body(rec);
	const struct pid_history *life;

	if (rec->time || capture->first_time <= merge->first_time || record_is_from_guest(rec) ||
	    !(record_is_mmap(rec) || record_is_task(rec)))
		return rec->time;
	life = history_find(&capture->history, (pid_t)cursor_u32(&body));
	return life && life->in_other_inputs ? capture->first_time - 1 : 0;
}

/* Where the inputs have different builds at one path, each mapping gets its own input's id. */
must_check static struct error *
stamp_if_ambiguous(struct merge *merge, const struct capture *capture, struct record *rec)
{
	const struct path_id *own;
	struct error *err;
	struct mmap mmap;

	if ((err = mmap_decode(rec, &mmap)))
		return err;
	own = path_ids_find(&capture->build_ids, mmap.path);
	if (!own || own->ambiguous || mmap.build_id.size || record_is_from_guest(rec) ||
	    !path_ids_find(&merge->build_ids, mmap.path)->ambiguous)
		return NULL;
	if (rec->type != RECORD_MMAP2)
		return record_error(rec,
				    "the inputs have different builds of %s, and this kind of "
				    "record cannot tell them apart",
				    mmap.path);
	mmap.build_id = own->entry.id;
	merge->stamped.size = 0;
	mmap_put_changed(rec, &mmap, &merge->stamped);
	rec->data = merge->stamped.data;
	rec->misc |= MISC_MMAP_BUILD_ID;
	return NULL;
}

struct error *merge_record(struct merge *merge, const struct capture *capture, struct record *rec)
{
	const struct destination to = {
		.header = &merge->header,
		.event = rec->event ? capture->merged_events[rec->event->index] : NULL,
		.time = time_in_merge(merge, capture, rec),
	};
	struct error *err;

	if ((record_is_mmap(rec) && (err = stamp_if_ambiguous(merge, capture, rec))) ||
	    (err = relabel_record(&capture->relabeling, rec, &to, &merge->relabeled)))
		return err;
	*rec = header_view(&merge->header, buffer_span(&merge->relabeled));
	return NULL;
}
