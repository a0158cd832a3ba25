#include "rewrite.h"

#include "base/diag.h"
#include "base/os/io.h"
#include "base/os/stop.h"
#include "cli/job.h"
#include "pd-cat/compat/join_callchains.h"
#include "pd-cat/merge/merge.h"
#include "pd-cat/select/criteria_check.h"
#include "pd-cat/select/selector.h"

/* Less memory makes more runs in the spool, and each of those takes some too. */
#define SORT_MEMORY (8 * MIB)

struct rewriter {
	struct job job;
	struct wishes *wishes;
	struct capture *captures;
	size_t nr_captures;
	struct error *damage; /* in an input; it is reported after all else is written */

	bool selects, merges, sorts, joins;
	struct header *header;
	struct selector selector;
	struct merge merge;
	struct sorter sorter;
	struct viewer viewer;
	u64 nr_selected;
};

must_check static struct error *survey_inputs(struct rewriter *r, const char *const *paths,
					      size_t count)
{
	struct error *err;

	raise_file_limit();
	r->captures = xzalloc(count * sizeof(*r->captures));
	while (r->nr_captures < count) {
		const char *path = paths[r->nr_captures];

		if ((err = job_open_input(&r->job, &r->captures[r->nr_captures++].reader, path)))
			return err;
	}
	if ((err = job_open_output(&r->job)))
		return err;

	for (struct capture *capture = r->captures; capture < r->captures + count; capture++) {
		capture->reader.rewindable = true;
		capture->wants_history = count > 1 || criteria_are_given(&r->wishes->criteria);
		if ((err = reader_read_header(&capture->reader)))
			return err;
		err = capture_survey(capture, r->job.options->progress);
		if (err && err->kind != ERROR_INPUT)
			return err;
		if (err && r->damage)
			diag_unresolved(capture_name(capture), "%s", err->cause);
		r->damage = error_first(r->damage, err);
		job_count_input(&r->job, &capture->reader);
	}
	return NULL;
}

must_check static struct error *make_header(struct rewriter *r)
{
	struct downgrade *downgrade = &r->wishes->downgrade;
	struct error *err;

	r->selects = criteria_are_given(&r->wishes->criteria);
	r->merges = r->nr_captures > 1;
	for (size_t i = 0; i < r->nr_captures && downgrade_joins_callchains(downgrade); i++)
		for (size_t j = 0; j < r->captures[i].reader.header.nr_events; j++)
			r->joins |= attr_flag(&r->captures[i].reader.header.events[j]->attr,
					      ATTR_DEFER_CALLCHAIN);
	r->sorts = r->wishes->sort || r->merges || r->joins || r->viewer.kind;
	r->header = r->merges ? &r->merge.header : &r->captures->reader.header;

	if ((r->selects &&
	     (err = criteria_check(&r->wishes->criteria, r->captures, r->nr_captures))) ||
	    (r->merges && (err = merge_init(&r->merge, r->captures, r->nr_captures))) ||
	    (downgrade->version &&
	     (err = downgrade_header(downgrade, r->header, r->captures, r->nr_captures))))
		return err;
	if (r->selects || r->merges)
		buffer_put_zeros(header_reset_feature(r->header, FEATURE_SAMPLE_TIME),
				 2 * sizeof(u64));
	return NULL;
}

/* The error is only a reason to stop: the writer has the real one. */
must_check static struct error *write_record(struct writer *writer, const struct record *rec)
{
	writer_pass(writer, rec);
	writer_settle(writer);
	return writer_has_failed(writer) ? error_new(ERROR_SYSTEM, "cannot write") : NULL;
}

must_check static struct error *take_record(void *context, struct capture *capture,
					    struct record *rec)
{
	struct rewriter *r = context;
	struct error *err;

	if (r->selects && !selector_keeps(&r->selector, rec))
		return NULL;
	if (r->merges && (err = merge_record(&r->merge, capture, rec)))
		return err;
	if (r->wishes->downgrade.version && !downgrade_keeps(&r->wishes->downgrade, rec))
		return NULL;
	return r->sorts ? sorter_push(&r->sorter, rec) : write_record(&r->job.writer, rec);
}

must_check static struct error *take_capture(struct rewriter *r, struct capture *capture)
{
	struct error *err = NULL;

	if (r->selects)
		err = selector_init(&r->selector, &r->wishes->criteria, capture);
	sorter_next_input(&r->sorter);
	if (!err)
		err = capture_replay(capture, r->job.options->progress, take_record, r);
	if (r->selects) {
		r->nr_selected += r->selector.nr_selected;
		selector_release(&r->selector);
	}
	return err;
}

must_check static struct error *write_sorted(struct rewriter *r)
{
	on_scope_exit(sorter_release) struct sorter joined = { 0 };
	struct sorter *sorter = &r->sorter;
	struct error *err;
	struct record rec;

	if (r->joins) {
		sorter_init(&joined, r->header, SORT_MEMORY);
		if ((err = join_callchains(sorter, &joined)))
			return err;
		sorter = &joined;
	}
	while (!(err = sorter_pop(sorter, &rec)) && rec.data && !(err = stop_check())) {
		if (r->viewer.kind && !viewer_keeps(&r->viewer, &rec))
			continue;
		if ((err = write_record(&r->job.writer, &rec)))
			break;
	}
	return err;
}

must_check static struct error *write_records(struct rewriter *r)
{
	struct error *err = NULL;

	sorter_init(&r->sorter, r->header, SORT_MEMORY);
	for (size_t i = 0; !err && i < r->nr_captures; i++)
		err = take_capture(r, &r->captures[i]);
	if (r->sorts && (!err || err->kind == ERROR_INPUT))
		err = error_first(err, write_sorted(r));
	if (!err && r->selects && !r->nr_selected)
		diag_unresolved("the filter", "no sample meets it");
	return err;
}

must_check static struct error *run(struct rewriter *r, const struct options *options,
				    const char *const *paths, size_t count)
{
	const struct downgrade *downgrade = &r->wishes->downgrade;
	struct error *err;

	if ((err = job_open(&r->job, options)) || (err = survey_inputs(r, paths, count)) ||
	    (err = make_header(r)) || (err = job_begin_writing(&r->job, r->header)))
		return err;
	r->job.writer.fills_sample_times |= r->selects || r->merges;
	err = write_records(r);
	if (downgrade->version || r->viewer.kind) {
		report_count(&r->job.report, "records_left_out",
			     downgrade->nr_records_dropped + r->viewer.nr_records_dropped);
		report_count(&r->job.report, "features_left_out", downgrade->nr_features_dropped);
	}
	return job_finish(&r->job, error_first(err, error_take(&r->damage)));
}

struct error *rewrite(const struct options *options, struct wishes *wishes,
		      const char *const *paths, size_t count)
{
	struct rewriter r = { .wishes = wishes, .viewer.kind = wishes->viewer };
	struct error *err = run(&r, options, paths, count);

	sorter_release(&r.sorter);
	merge_release(&r.merge);
	viewer_release(&r.viewer);
	for (size_t i = 0; i < r.nr_captures; i++)
		capture_release(&r.captures[i]);
	free(r.captures);
	error_clear(&r.damage);
	return job_close(&r.job, err);
}
