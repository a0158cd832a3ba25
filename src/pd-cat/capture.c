#include "capture.h"

#include "base/text.h"
#include "format/records/task.h"

void capture_init(struct input_capture *capture, struct filter *filter, size_t input,
		  bool wants_history)
{
	*capture = (struct input_capture){ filter, filter_input(filter, input), wants_history };
}

static void cgroup_free(struct cgroup *cgroup)
{
	free(cgroup->path);
	free(cgroup);
}

void capture_release(struct input_capture *capture)
{
	history_release(&capture->history);
	path_ids_release(&capture->build_ids);
	relabeling_release(&capture->relabeling);
	HASH_RELEASE(capture->cgroups, cgroup_free);
	free(capture->merged_events);
}

void capture_note_build_id(struct input_capture *capture, const struct record *rec,
			   const struct mmap *mmap)
{
	/* A build id table names the kernel without the symbol that ends its mapping's name. */
	const char *path = starts_with(mmap->path, KERNEL_PATH) ? KERNEL_PATH : mmap->path;

	if (mmap->build_id.size && !record_is_from_guest(rec))
		path_ids_note(&capture->build_ids,
			      &(struct build_id_entry){ mmap->build_id, HOST_MACHINE,
							record_cpumode(rec), path });
}

/* Returns false for an injected mapping, whose time may be from before the recording began. */
static bool note_mapping(struct input_capture *capture, const struct record *rec)
{
	struct mmap mmap;
	auto_error struct error *err = mmap_decode(rec, &mmap);

	if (err)
		return true;
	capture_note_build_id(capture, rec, &mmap);
	if (path_is_jit_image(mmap.path)) {
		capture->has_jit_images = true;
		return false;
	}
	if (record_cpumode(rec) != CPUMODE_KERNEL && capture->wants_history)
		history_note_mapping(&capture->history, &mmap, rec->time);
	if (!capture->kernel_text)
		capture->kernel_text = mmap_kernel_text(rec, &mmap);
	return true;
}

struct cgroup *capture_find_cgroup(const struct input_capture *capture, u64 id)
{
	struct cgroup *cgroup;

	HASH_FIND(hh, capture->cgroups, &id, sizeof(id), cgroup);
	return cgroup;
}

static void note_cgroup(struct input_capture *capture, const struct record *rec)
{
	struct cursor c = record_body(rec);
	const u64 id = cursor_u64(&c);
	struct cgroup *cgroup = HASH_FINDNEW(capture->cgroups, id, &id, sizeof(id));

	if (!cgroup->path)
		cgroup->path = xstrdup(cursor_string(&c));
}

static void widen(u64 *first, u64 *last, u64 time)
{
	if (!time || time_is_made_up(time))
		return;
	*first = *first ? MIN(*first, time) : time;
	*last = MAX(*last, time);
}

static void note_sample(struct input_capture *capture, const struct record *rec)
{
	if (capture->wants_history && rec->event && !record_is_from_guest(rec))
		history_note_pid(&capture->history, sample_id_decode(rec).pid,
				 time_is_made_up(rec->time) ? 0 : rec->time);
	widen(&capture->first_sample, &capture->last_sample, rec->time);
}

static void note_round(struct input_capture *capture, const struct record *rec)
{
	rounds_note(&capture->rounds, rec->time);
	if (rec->type == RECORD_FINISHED_ROUND)
		rounds_finish(&capture->rounds);
	else if (rec->time < capture->rounds.horizon && rec->event)
		capture->breaks_rounds |=
			rec->type != RECORD_LOST_SAMPLES && rec->event->trailer.time;
	if (!history_is_full(&capture->history))
		capture->history.complete_until = capture->rounds.horizon;
}

pid_t capture_machine(const struct input_capture *capture, const struct record *rec)
{
	return record_is_from_guest(rec) ? header_origin(&capture->reader->header, rec).machine :
					   HOST_MACHINE;
}

must_check static struct error *note_record(void *context, const struct record *rec)
{
	struct input_capture *capture = context;

	if (rec->in_header)
		return NULL;
	capture->serial++;
	if (record_type_name(rec->type))
		capture->has_type[rec->type] = true;
	else
		capture->unknown_type = rec->type;
	note_round(capture, rec);

	if (rec->type == RECORD_SAMPLE)
		note_sample(capture, rec);
	else if (rec->type == RECORD_CGROUP)
		note_cgroup(capture, rec);
	else if (record_is_task(rec) && capture->wants_history && !record_is_from_guest(rec))
		history_note_task(&capture->history, rec, capture->serial);
	else if (record_is_mmap(rec) && !record_is_from_guest(rec) && !note_mapping(capture, rec))
		return NULL;
	widen(&capture->first_time, &capture->last_time, rec->time);
	return NULL;
}

struct error *capture_survey(struct input_capture *capture)
{
	struct job *job = &capture->filter->job;
	struct reader *reader = capture->reader;
	struct error *err;

	reader->rewindable = true;
	if ((err = reader_read_header(reader)) ||
	    (err = filter_read(capture->filter, reader, job->options->progress, note_record,
			       capture)))
		return err;
	history_seal(&capture->history);
	path_ids_note_table(&capture->build_ids, reader->header.features[FEATURE_BUILD_ID]);
	job_count_input(job, reader);
	return NULL;
}

struct replay {
	struct input_capture *capture;
	record_visitor *visit;
	void *context;
};

must_check static struct error *replay_record(void *context, const struct record *original)
{
	const struct replay *replay = context;
	struct record rec = *original;
	struct error *err;

	if (rec.in_header)
		return NULL;
	replay->capture->serial++;
	err = replay->visit(replay->context, replay->capture, &rec);
	return unlikely(err) ? error_at(err, capture_name(replay->capture), rec.offset) : NULL;
}

struct error *capture_replay(struct input_capture *capture, enum when progress,
			     record_visitor *visit, void *context)
{
	reader_rewind(capture->reader);
	capture->serial = 0;
	return filter_read(capture->filter, capture->reader, progress, replay_record,
			   &(struct replay){ capture, visit, context });
}
