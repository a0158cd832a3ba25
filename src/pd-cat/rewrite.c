#include "rewrite.h"

#include "base/diag.h"
#include "base/os/io.h"
#include "base/os/stop.h"
#include "format/header/merge.h"
#include "pd-cat/compat/join_callchains.h"
#include "pd-cat/merge/merge.h"
#include "pd-cat/select/selector.h"

/* With less memory the sort spills more runs, and each run needs a buffer of its own. */
#define SORT_MEMORY (8 * MIB)

struct rewriter {
	struct filter *filter;
	struct cat_options *opts;
	struct input_capture *captures;
	size_t nr_captures;

	bool selects, merges, sorts, joins;
	struct header *header;	    /* The header that lays out the records after a merge. */
	struct selector *selectors; /* There is one for each capture. */
	struct merge merge;
	struct downgrade downgrade;
	struct sorter sorter;
	struct viewer viewer;
};

must_check static struct error *survey_inputs(struct rewriter *r)
{
	struct error *err = NULL;

	for (size_t i = 0; !err && i < r->nr_captures; i++) {
		capture_init(&r->captures[i], r->filter, i, r->merges);
		err = capture_survey(&r->captures[i]);
	}
	return err;
}

must_check static struct error *select_records(struct rewriter *r)
{
	struct error *err = criteria_check(&r->opts->criteria, r->captures, r->nr_captures);
	u64 nr_selected = 0;

	for (size_t i = 0; !err && i < r->nr_captures; i++) {
		err = selector_init(&r->selectors[i], &r->opts->criteria, &r->captures[i]);
		nr_selected += r->selectors[i].nr_selected;
	}
	if (!err && !nr_selected)
		diag_unresolved("the filter",
				"no sample meets it, so the output has none; "
				"pd-dump --no-hex --type SAMPLE shows what the input has");
	return err;
}

must_check static struct error *make_header(struct rewriter *r)
{
	struct error *err;

	for (size_t i = 0; i < r->nr_captures && downgrade_joins_callchains(&r->downgrade); i++)
		r->joins |= header_defers_callchains(&r->captures[i].reader->header);
	r->sorts = r->opts->sort || r->merges || r->joins || r->viewer.kind;
	r->header = r->merges ? &r->merge.header : &r->captures->reader->header;

	if ((r->selects && (err = select_records(r))) ||
	    (r->merges && (err = merge_init(&r->merge, r->captures, r->nr_captures))))
		return err;
	if (r->selects || r->merges)
		header_clear_sample_times(r->header);
	return NULL;
}

/* pd-cat starts writing with a complete header, so this hook runs only once. */
must_check static struct error *edit_header(void *state, struct header *header)
{
	struct rewriter *r = state;

	return downgrade_header(&r->downgrade, header, r->captures, r->nr_captures);
}

/* Returns an error only to stop the caller. The user sees the writer's own error. */
must_check static struct error *write_record(struct writer *writer, const struct record *rec)
{
	writer_pass(writer, rec);
	writer_settle(writer);
	return writer_has_failed(writer) ? error_new(ERROR_SYSTEM, "cannot write") : NULL;
}

must_check static struct error *take_record(void *context, struct input_capture *capture,
					    struct record *rec)
{
	struct rewriter *r = context;
	struct error *err;

	if (r->selects && !selector_keeps(&r->selectors[capture - r->captures], rec))
		return NULL;
	if (r->merges && !merge_keeps(capture, rec))
		return NULL;
	if (r->merges && (err = merge_record(&r->merge, capture, rec)))
		return err;
	if (r->downgrade.version && !downgrade_keeps(&r->downgrade, rec))
		return NULL;
	return r->sorts ? sorter_push(&r->sorter, rec) : write_record(&r->filter->job.writer, rec);
}

must_check static struct error *write_sorted(struct rewriter *r)
{
	on_scope_exit(sorter_release) struct sorter joined = { 0 };
	struct sorter *sorter = &r->sorter;
	struct error *err = NULL;
	struct record rec;

	if (r->joins) {
		sorter_init(&joined, r->header, SORT_MEMORY);
		if ((err = join_callchains(sorter, &joined)))
			return err;
		sorter = &joined;
	}
	while (!err && !(err = sorter_pop(sorter, &rec)) && rec.data && !(err = stop_check()))
		if (!r->viewer.kind || viewer_keeps(&r->viewer, &rec))
			err = write_record(&r->filter->job.writer, &rec);
	return err;
}

must_check static struct error *write_records(struct rewriter *r)
{
	struct error *err = NULL;

	sorter_init(&r->sorter, r->header, SORT_MEMORY);
	for (size_t i = 0; !err && i < r->nr_captures; i++) {
		sorter_next_input(&r->sorter);
		err = capture_replay(&r->captures[i], r->filter->job.options->progress, take_record,
				     r);
	}
	if (r->sorts && (!err || err->kind == ERROR_INPUT))
		err = error_first(err, write_sorted(r));
	return err;
}

must_check static struct error *run_passes(void *state, struct filter *filter)
{
	struct rewriter *r = state;
	struct report *report = &filter->job.report;
	struct error *err;

	r->filter = filter;
	if ((err = survey_inputs(r)) || (err = make_header(r)) ||
	    (err = filter_start_writing(filter, r->header)))
		return err;
	filter->job.writer.fills_sample_times |= r->selects || r->merges;
	err = write_records(r);
	if (r->downgrade.version || r->viewer.kind) {
		report_count(report, "records_left_out",
			     r->downgrade.nr_records_dropped + r->viewer.nr_records_dropped);
		report_count(report, "features_left_out", r->downgrade.nr_features_dropped);
	}
	return err;
}

struct error *rewrite(const struct options *options, struct cat_options *opts,
		      const char *const *paths, size_t count)
{
	const struct filter_hooks hooks = { .header = opts->perf_version ? edit_header : NULL,
					    .passes = run_passes };
	struct rewriter r = {
		.opts = opts,
		.captures = xzalloc(count * sizeof(*r.captures)),
		.nr_captures = count,
		.selectors = xzalloc(count * sizeof(*r.selectors)),
		.selects = criteria_are_given(&opts->criteria),
		.merges = count > 1,
	};
	struct error *err;

	downgrade_init(&r.downgrade, opts->perf_version);
	viewer_init(&r.viewer, opts->viewer);
	raise_file_limit();
	err = filter_run_inputs(options, paths, count, &hooks, &r);

	sorter_release(&r.sorter);
	merge_release(&r.merge);
	downgrade_release(&r.downgrade);
	viewer_release(&r.viewer);
	for (size_t i = 0; i < count; i++) {
		selector_release(&r.selectors[i]);
		capture_release(&r.captures[i]);
	}
	free(r.selectors);
	free(r.captures);
	return err;
}
