#include "merge.h"

#include "format/header/event_desc.h"
#include "format/header/merge.h"
#include "format/records/task.h"

must_check static struct error *merge_features(struct merge *merge,
					       const struct input_capture *captures, size_t count)
{
	on_scope_exit(path_ids_release) struct path_ids listed = { 0 };

	for (const struct input_capture *capture = captures; capture < captures + count;
	     capture++) {
		const struct header *header = &capture->reader->header;
		auto_error struct error *err = header_merge_features(
			&merge->header, header, capture->merged_events, capture_name(capture));

		if (err)
			return error_new(ERROR_INPUT,
					 "cannot merge %s with the inputs before it: %s",
					 capture_name(capture), err->cause);
		header_merge_build_ids(&merge->header, header, &merge->build_ids, &listed);
	}
	for (size_t i = 0; i < count; i++)
		header_merge_branch_stack(&merge->header, &captures[i].reader->header);
	event_desc_update(&merge->header);
	return NULL;
}

static void index_build_ids(struct merge *merge, const struct input_capture *capture)
{
	for (const struct path_id *id = capture->build_ids.by_path; id; id = id->hh.next) {
		struct build_id_entry entry = id->entry;

		if (id->ambiguous)
			entry.id.size = 0;
		path_ids_note(&merge->build_ids, &entry);
	}
}

struct error *merge_init(struct merge *merge, struct input_capture *captures, size_t count)
{
	struct header *header = &merge->header;
	struct error *err;

	*merge = (struct merge){ .first_time = UINT64_MAX };
	header->swap = merge->relabeled.swap = merge->stamped.swap = captures->reader->header.swap;
	merge_find_pieces(captures, count);
	for (size_t i = 0; i < count; i++) {
		if (captures[i].reader->header.mode == MODE_PIPE)
			header->mode = MODE_PIPE;
		if (captures[i].first_time)
			merge->first_time = MIN(merge->first_time, captures[i].first_time);
		merge->last_time = MAX(merge->last_time, captures[i].last_time);
		merge->has_full_history |= history_is_full(&captures[i].history);
		index_build_ids(merge, &captures[i]);
	}
	if ((err = check_conflicts(captures, count)) ||
	    (err = merge_events(header, captures, count)))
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

/* Drops a later input's anonymous mapping if it would cover JIT code named by an earlier input. */
bool merge_keeps(const struct input_capture *capture, const struct record *rec)
{
	auto_error struct error *malformed = NULL;
	const struct pid_history *process;
	struct mmap mmap;

	if (rec->time || !record_is_mmap(rec) || record_cpumode(rec) != CPUMODE_USER ||
	    (malformed = mmap_decode(rec, &mmap)) || mmap_kind(&mmap) != MAPPING_ANONYMOUS)
		return true;
	process = history_find(&capture->history, mmap.pid);
	return !process || !process->was_already_named;
}

static bool may_be_in_other_inputs(const struct merge *merge, const struct input_capture *capture,
				   pid_t pid)
{
	const struct pid_history *process = history_find(&capture->history, pid);

	return pid > 0 && (merge->has_full_history || (process && process->in_other_inputs));
}

/*
 * Returns the record's time in the merge. perf record starts with a snapshot of the running
 * processes at time 0, and an injected mapping has the time at which its code was compiled. If
 * another input has the same process, the process may have changed in between, so a later input's
 * snapshot of it, and then its injected mappings, move to the time at which that input began.
 * For the same reason, an earlier input's summed off-CPU samples move to the time of its end.
 */
static u64 time_in_merge(const struct merge *merge, const struct input_capture *capture,
			 const struct record *rec)
{
	struct cursor body = record_body(rec);

	if (rec->event && time_is_made_up(rec->time) && capture->last_time &&
	    capture->last_time < merge->last_time &&
	    may_be_in_other_inputs(merge, capture, sample_id_decode(rec).pid))
		return capture->last_time;
	if (rec->time >= capture->first_time || capture->first_time <= merge->first_time ||
	    record_is_from_guest(rec) || !(record_is_mmap(rec) || record_is_task(rec)) ||
	    !may_be_in_other_inputs(merge, capture, (pid_t)cursor_u32(&body)))
		return rec->time;
	return capture->first_time - (rec->time ? 1 : 2);
}

/* Gives a mapping its own input's build id if the inputs have different builds at its path. */
must_check static struct error *
stamp_if_ambiguous(struct merge *merge, const struct input_capture *capture, struct record *rec)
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
				    "record cannot tell them apart; give the captures to "
				    "pd-profile instead of merging them",
				    mmap.path);
	mmap.build_id = own->entry.id;
	merge->stamped.size = 0;
	mmap_put_changed(rec, &mmap, &merge->stamped);
	rec->data = merge->stamped.data;
	rec->misc |= MISC_MMAP_BUILD_ID;
	return NULL;
}

struct error *merge_record(struct merge *merge, const struct input_capture *capture,
			   struct record *rec)
{
	const struct relabel_target to = {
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
