#include "capture.h"

#include "base/text.h"
#include "format/records/task.h"

void capture_init(struct capture *capture, struct filter *filter, size_t input, bool wants_history)
{
	*capture = (struct capture){ filter, filter_input(filter, input), wants_history };
}

void capture_release(struct capture *capture)
{
	history_release(&capture->history);
	path_ids_release(&capture->build_ids);
	relabeling_release(&capture->relabeling);
	for (size_t i = 0; i < capture->nr_cgroups; i++)
		free(capture->cgroups[i].path);
	free(capture->cgroups);
	free(capture->merged_events);
}

static void note_mapping(struct capture *capture, const struct record *rec)
{
	struct mmap mmap;
	auto_error struct error *err = mmap_decode(rec, &mmap);
	enum cpumode cpumode = record_cpumode(rec);

	if (err)
		return;
	if (cpumode != CPUMODE_KERNEL && capture->wants_history)
		history_note_mapping(&capture->history, &mmap, rec->time);
	if (!capture->kernel_text)
		capture->kernel_text = mmap_kernel_text(rec, &mmap);

	/* A build id table names the kernel without the symbol that ends its mapping's name. */
	if (mmap.build_id.size)
		path_ids_note(&capture->build_ids,
			      &(struct build_id_entry){ mmap.build_id, HOST_MACHINE, cpumode,
							starts_with(mmap.path, KERNEL_PATH) ?
								KERNEL_PATH :
								mmap.path });
}

static void note_cgroup(struct capture *capture, const struct record *rec)
{
	struct cursor c = record_body(rec);
	struct cgroup cgroup = { .id = cursor_u64(&c) };

	cgroup.path = xstrdup(cursor_string(&c));
	ARRAY_APPEND(capture->cgroups, capture->nr_cgroups, cgroup);
}

static void note_sample(struct capture *capture, const struct record *rec)
{
	if (capture->wants_history && rec->event && !record_is_from_guest(rec))
		history_note_pid(&capture->history, sample_id_decode(rec).pid, rec->time);
	if (!rec->time)
		return;
	if (!capture->first_sample || rec->time < capture->first_sample)
		capture->first_sample = rec->time;
	capture->last_sample = MAX(capture->last_sample, rec->time);
}

pid_t capture_machine(const struct capture *capture, const struct record *rec)
{
	return record_is_from_guest(rec) ? header_origin(&capture->reader->header, rec).machine :
					   HOST_MACHINE;
}

must_check static struct error *note_record(void *context, const struct record *rec)
{
	struct capture *capture = context;

	if (rec->in_header)
		return NULL;
	capture->serial++;
	if (record_type_name(rec->type))
		capture->has_type[rec->type] = true;
	else
		capture->unknown_type = rec->type;
	if (rec->time && (!capture->first_time || rec->time < capture->first_time))
		capture->first_time = rec->time;

	if (rec->type == RECORD_SAMPLE)
		note_sample(capture, rec);
	else if (rec->type == RECORD_CGROUP)
		note_cgroup(capture, rec);
	else if (record_is_mmap(rec) && !record_is_from_guest(rec))
		note_mapping(capture, rec);
	else if (record_is_task(rec) && capture->wants_history)
		history_note_task(&capture->history, rec, capture_machine(capture, rec),
				  capture->serial);
	return NULL;
}

struct error *capture_survey(struct capture *capture)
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
	struct capture *capture;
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

struct error *capture_replay(struct capture *capture, enum when progress, record_visitor *visit,
			     void *context)
{
	reader_rewind(capture->reader);
	capture->serial = 0;
	return filter_read(capture->filter, capture->reader, progress, replay_record,
			   &(struct replay){ capture, visit, context });
}
