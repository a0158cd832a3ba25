#include "capture.h"

#include "base/text.h"
#include "cli/walk.h"
#include "format/records/task.h"

void capture_release(struct capture *capture)
{
	reader_close(&capture->reader);
	history_release(&capture->history);
	path_ids_release(&capture->build_ids);
	relabeling_release(&capture->relabeling);
	for (size_t i = 0; i < capture->nr_cgroups; i++)
		free(capture->cgroups[i].path);
	free(capture->cgroups);
	free(capture->merged_events);
}

struct visit {
	struct capture *capture;
	record_visitor *visitor;
	void *context;
};

must_check static struct error *visit_batch(void *context, bool *stop)
{
	const struct visit visit = *(struct visit *)context;
	struct capture *capture = visit.capture;
	struct error *err;
	struct record rec;

	while (reader_next(&capture->reader, &rec)) {
		if (rec.in_header)
			continue;
		capture->serial++;
		if ((err = visit.visitor(visit.context, capture, &rec)))
			return error_at(err, capture_name(capture), rec.offset);
	}
	return NULL;
}

must_check static struct error *visit_all(struct capture *capture, enum when progress,
					  record_visitor *visitor, void *context)
{
	struct error *err;

	capture->serial = 0;
	err = walk_batches(&capture->reader, progress, visit_batch,
			   &(struct visit){ capture, visitor, context });
	/* Thousands of inputs may be open at once. */
	framer_release(&capture->reader.framer);
	return err;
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

	/* The table lists the kernel without the symbol that its mapping's name ends in. */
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
	return record_is_from_guest(rec) ? header_origin(&capture->reader.header, rec).machine :
					   HOST_MACHINE;
}

must_check static struct error *note_record(void *unused, struct capture *capture,
					    struct record *rec)
{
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

struct error *capture_survey(struct capture *capture, enum when progress)
{
	struct error *err = visit_all(capture, progress, note_record, NULL);

	history_seal(&capture->history);
	path_ids_note_table(&capture->build_ids, capture->reader.header.features[FEATURE_BUILD_ID]);
	return err;
}

struct error *capture_replay(struct capture *capture, enum when progress, record_visitor *visit,
			     void *context)
{
	reader_rewind(&capture->reader);
	return visit_all(capture, progress, visit, context);
}
