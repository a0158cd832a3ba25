#include "context.h"

#include "cli/filter.h"
#include "format/header/merge.h"
#include "machine/live.h"
#include "stream/rounds.h"

struct context_copy {
	struct filter *filter;
	struct reader *earlier;
	struct live_records live;
	struct rounds rounds;
	bool is_written;
	u64 earlier_oldest, piece_newest; /* The times of those samples, or 0 without any. */
};

static bool is_timed_sample(const struct record *rec)
{
	return rec->type == RECORD_SAMPLE && rec->time && !time_is_made_up(rec->time);
}

must_check static struct error *note_earlier(void *state, const struct record *rec)
{
	struct context_copy *copy = state;

	/* perf repeats its own records, such as ID_INDEX, in each piece. */
	if (rec->type < FIRST_USER_RECORD_TYPE)
		live_note(&copy->live, rec);
	if (is_timed_sample(rec) && (!copy->earlier_oldest || rec->time < copy->earlier_oldest))
		copy->earlier_oldest = rec->time;
	rounds_note(&copy->rounds, rec->time);
	if (rec->type == RECORD_FINISHED_ROUND) {
		rounds_finish(&copy->rounds);
		live_prune_if_grown(&copy->live, copy->rounds.horizon);
	}
	return NULL;
}

must_check static struct error *check_recording(const struct context_copy *copy)
{
	if (header_has_same_events(&copy->filter->reader.header, &copy->earlier->header))
		return NULL;
	return error_new(ERROR_INPUT, "%s is not a piece of the same recording: its events differ",
			 copy->earlier->input.name);
}

must_check static struct error *copy_record(void *state, const struct record *rec)
{
	struct context_copy *copy = state;
	struct writer *writer = &copy->filter->job.writer;
	struct error *err;

	/* The kernel's records may need perf's own, which come first. */
	if (unlikely(!copy->is_written) && rec->type < FIRST_USER_RECORD_TYPE) {
		if ((err = check_recording(copy)))
			return err;
		for (size_t i = 0; i < copy->live.count; i++) {
			struct record carried;

			live_view(&copy->live, i, &carried);
			writer_pass(writer, &carried);
		}
		copy->is_written = true;
	}
	if (is_timed_sample(rec))
		copy->piece_newest = MAX(copy->piece_newest, rec->time);
	writer_pass(writer, rec);
	return NULL;
}

must_check static struct error *check_order(const struct context_copy *copy)
{
	if (!copy->piece_newest || copy->piece_newest >= copy->earlier_oldest)
		return NULL;
	return error_new(ERROR_INPUT, "%s comes after %s, but --context takes the piece before",
			 copy->earlier->input.name, copy->filter->reader.input.name);
}

/* perf lists a build id only if the piece has the mapping, so the earlier piece's are added. */
static void add_build_ids(struct header *header, const struct header *earlier)
{
	on_scope_exit(path_ids_release) struct path_ids listed = { 0 };
	on_scope_exit(path_ids_release) struct path_ids all = { 0 };

	path_ids_note_table(&listed, header->features[FEATURE_BUILD_ID]);
	path_ids_note_table(&all, earlier->features[FEATURE_BUILD_ID]);
	header_merge_build_ids(header, earlier, &all, &listed);
}

must_check static struct error *run_passes(void *state, struct filter *filter)
{
	struct context_copy *copy = state;
	struct reader *piece = &filter->reader, *earlier = filter_input(filter, 1);
	struct error *err;

	*copy = (struct context_copy){ filter, earlier, { &earlier->header } };
	if ((err = reader_read_header(earlier)) || (err = reader_read_header(piece)) ||
	    (err = filter_read(filter, earlier, WHEN_NEVER, note_earlier, copy)))
		return err;
	live_prune(&copy->live, copy->rounds.newest + 1);
	if (piece->header.mode == MODE_FILE) {
		if ((err = check_recording(copy)))
			return err;
		add_build_ids(&piece->header, &earlier->header);
	}
	if ((err = filter_start_writing(filter, &piece->header)))
		return err;
	err = filter_read(filter, piece, filter->job.options->progress, copy_record, copy);
	job_count_input(&filter->job, piece);
	report_count(&filter->job.report, "records_carried",
		     copy->is_written ? copy->live.count : 0);
	return err ? err : check_order(copy);
}

struct error *copy_with_context(const struct options *options, const char *path)
{
	const char *const paths[] = { options->input, path };
	struct context_copy copy = { 0 };
	struct error *err;

	if (!strcmp(path, "-") && (!options->input || !strcmp(options->input, "-")))
		return error_new(ERROR_USAGE, "stdin can be read only once");
	err = filter_run_inputs(options, paths, ARRAY_SIZE(paths),
				&(struct filter_hooks){ .passes = run_passes }, &copy);
	live_release(&copy.live);
	return err;
}
