#include "profiler.h"

#include <unistd.h>

#include "base/diag.h"
#include "pd-profile/print/print.h"
#include "pd-profile/read/capture.h"
#include "regression.h"

struct profiler {
	const struct request *request;
	struct session_filter *sf;
	struct job job;
	struct capture_files files;
	struct profile profile;
};

must_check static struct error *find_captures(struct profiler *p)
{
	const struct options *options = p->job.options;
	struct search_dirs *dirs = &p->sf->finder.search_dirs;
	struct error *err = NULL;

	if (!options->input && !options->nr_operands && isatty(STDIN_FILENO))
		return error_new(ERROR_USAGE,
				 "name a capture or a directory, or pipe a capture in");
	if (options->input || !options->nr_operands)
		err = capture_files_add(&p->files, options->input ? options->input : "-", CURRENT,
					dirs);
	for (int i = 0; !err && i < options->nr_operands; i++)
		err = capture_files_add(&p->files, options->operands[i], CURRENT, dirs);
	for (size_t i = 0; !err && i < p->request->nr_base_paths; i++)
		err = capture_files_add(&p->files, p->request->base_paths[i], BASE, dirs);
	for (size_t i = 0; i < p->files.count; i++) {
		const struct capture_file *file = &p->files.list[i];

		err = error_first(job_protect_input(&p->job, file->path, file->status), err);
	}
	return err;
}

/*
 * Returns the error that decides the status, and warns of the others. One damaged capture does not
 * spoil a sum of many. It does spoil a comparison, where a run that is cut short looks faster.
 */
must_check static struct error *take_errors(struct profiler *p)
{
	bool tolerates_damage = false;
	struct error *first = NULL;

	for (size_t i = 0; i < p->files.count; i++)
		tolerates_damage |= !p->files.list[i].error || p->files.list[i].nr_events;
	tolerates_damage &= p->files.count > 1 && !p->profile.options.compares;
	for (size_t i = 0; i < p->files.count; i++) {
		struct capture_file *file = &p->files.list[i];
		const struct error *err = file->error;

		if (!err)
			continue;
		if (!first && (err->kind != ERROR_INPUT || !tolerates_damage))
			first = error_take(&file->error);
		else if (err->offset != NO_OFFSET)
			diag_unresolved(file->path, "offset 0x%" PRIx64 ": %s", err->offset,
					err->cause);
		else if (err->kind != ERROR_STOPPED)
			diag_unresolved(file->path, "%s", err->cause);
	}
	return first;
}

static void name_captures_left_out(const struct profiler *p)
{
	const struct profile_event *event = p->profile.event;

	for (size_t i = 0; event && i < p->files.count; i++) {
		const struct capture_file *file = &p->files.list[i];
		size_t at = 0;

		while (at < file->nr_events && file->events[at] != event)
			at++;
		if (at < file->nr_events || (file->nr_events && p->profile.options.keeps_events))
			continue;
		if (file->nr_events)
			diag_unresolved(file->path,
					"it is left out, as its samples are of %s and not of %s",
					file->events[0]->name, event->name);
		else if (!file->error)
			diag_unresolved(file->path, "it has no samples of %s", event->name);
	}
}

static void print_view(struct profiler *p)
{
	const struct request *request = p->request;
	struct printer *printer = &p->job.printer;

	if (request->view == VIEW_TABLE || request->view == VIEW_MARKDOWN)
		print_table(&p->profile, request->max_rows, request->view == VIEW_MARKDOWN,
			    printer);
	else if (request->view == VIEW_JSON)
		print_json(&p->profile, request->max_rows, printer);
	else if (request->view == VIEW_FOLDED)
		print_folded(&p->profile, printer);
	else if (request->view == VIEW_PPROF)
		print_pprof(&p->profile, request->labels, request->nr_labels, printer);
	else
		print_flame(&p->profile, printer);
}

static void report_events(struct report *report, const struct profile *profile)
{
	for (const struct profile_event *event = profile->events; event; event = event->hh.next)
		if (event->nr_samples)
			report_append(report, "events",
				      json_pack("{so so sI}", "name", json_text(event->name),
						"label", json_text(event->label), "samples",
						(json_int_t)event->nr_samples));
}

static void show_profile(struct profiler *p)
{
	const struct request *request = p->request;
	struct profile *profile = &p->profile;
	struct report *report = &p->job.report;
	struct unnamed_samples none = { 0 };
	size_t nr_regressed = 0;

	if (request->view <= VIEW_JSON || profile->options.compares)
		rows_finish(profile);
	if (profile->options.compares) {
		nr_regressed = mark_regressions(profile, MAX(request->fail_above, 0));
		report_count(report, "regressed", nr_regressed);
	}
	print_view(p);
	printer_flush(&p->job.printer);

	if (!profile->event)
		diag_notice("there are no samples");
	name_captures_left_out(p);
	report_count(report, "captures", p->files.count);
	report_count(report, "stacks", HASH_COUNT(profile->stacks));
	report_events(report, profile);
	report_unnamed(report, profile->event ? &profile->event->unnamed : &none,
		       request->max_unnamed);
	if (nr_regressed && request->fail_above >= 0)
		report_regressions(profile, request->fail_above);
}

must_check static struct error *read_and_show(struct profiler *p)
{
	struct reading reading = { &p->profile, &p->files, &p->sf->dsos, &p->job,
				   .salvages = p->files.count > 1 && !p->profile.options.compares };
	const char *wanted = p->profile.options.event;
	struct error *damage, *err;

	p->sf->dsos.searches_once = p->files.count > 1;
	read_captures(&reading);
	damage = take_errors(p);
	if (!p->job.read.name)
		return damage;
	if (wanted && !reading.has_wanted_event && reading.other_events)
		err = error_new(ERROR_USAGE, "--event: there is no %s; the %s has %s", wanted,
				p->files.count > 1 ? "first capture" : "capture",
				reading.other_events);
	else
		err = profile_choose_event(&p->profile);
	if (err)
		return error_first(damage, err);
	show_profile(p);
	return job_finish(&p->job, damage);
}

struct error *run_profiler(const struct request *request, const struct options *options,
			   struct session_filter *sf)
{
	struct profiler p = { request, sf, .profile = { request->profile, &sf->dsos.strings } };
	struct error *err = job_open(&p.job, options);

	if (!err && !(err = session_filter_open_dsos(sf)) && !(err = find_captures(&p)) &&
	    !(err = job_open_output(&p.job))) {
		if (request->view == VIEW_PPROF && isatty(p.job.printer.output.fd))
			err = error_new(
				ERROR_USAGE,
				"a pprof file is binary; redirect the output, or use -o FILE");
		else
			err = read_and_show(&p);
		session_filter_check_caches(sf);
	}
	profile_release(&p.profile);
	capture_files_release(&p.files);
	return job_close(&p.job, err);
}
