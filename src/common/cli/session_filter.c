#include "cli/session_filter.h"

#include <errno.h>
#include <unistd.h>

#include "base/diag.h"
#include "format/header/event_desc.h"

must_check static struct error *begin(void *state, struct filter *filter)
{
	struct session_filter *sf = state;

	sf->filter = filter;
	session_init(&sf->session, &filter->reader, &sf->dsos, &sf->hooks->ordered, sf->state);
	return sf->hooks->begin ? sf->hooks->begin(sf->state) : NULL;
}

must_check static struct error *on_record(void *state, const struct record *rec)
{
	struct session_filter *sf = state;
	struct error *err;

	/* A pipe may name its events only in its EVENT_DESC feature. */
	if (unlikely(!sf->has_event_names && !rec->in_header)) {
		event_desc_read(&sf->filter->reader.header);
		sf->has_event_names = true;
	}
	if (sf->hooks->arrival && !sf->hooks->arrival(sf->state, rec)) {
		ordered_events_skip(&sf->session.ordered, rec);
		return NULL;
	}
	err = session_add(&sf->session, rec);
	if (unlikely(rec->type == RECORD_FINISHED_ROUND) && !err && sf->hooks->round)
		sf->hooks->round(sf->state, rec);
	return err;
}

must_check static struct error *edit_header(void *state, struct header *part)
{
	const struct session_filter *sf = state;

	return sf->hooks->header(sf->state, part);
}

must_check static struct error *end(void *state)
{
	struct session_filter *sf = state;
	struct error *err =
		error_at(session_finish(&sf->session), sf->filter->reader.input.name, NO_OFFSET);

	return sf->hooks->end ? error_first(err, sf->hooks->end(sf->state)) : err;
}

struct error *session_filter_add_cache(void *target, const char *directory)
{
	struct session_filter *sf = target;

	ARRAY_APPEND(sf->caches, sf->nr_caches, NULL);
	return option_set_string(&sf->caches[sf->nr_caches - 1], directory);
}

must_check static struct error *set_caches(struct session_filter *sf)
{
	struct error *err =
		finder_set_cache_to_read(&sf->finder, sf->nr_caches ? sf->caches[0] : NULL);

	for (size_t i = 1; !err && i < sf->nr_caches; i++)
		err = finder_add_cache(&sf->finder, sf->caches[i]);
	return err;
}

struct error *session_filter_open_dsos(struct session_filter *sf)
{
	sf->wants_symbols |= sf->wants_lines || sf->wants_inlined;
	dso_cache_init(&sf->dsos, sf->wants_symbols ? &sf->finder : NULL,
		       (sf->wants_lines ? DSO_LINES : 0) | (sf->wants_inlined ? DSO_INLINED : 0));
	return sf->wants_symbols ? set_caches(sf) : NULL;
}

void session_filter_check_caches(const struct session_filter *sf)
{
	for (size_t i = 0; i < sf->nr_caches; i++)
		if (access(sf->caches[i], F_OK))
			diag_notice("--cache %s: %s, so no binary was taken from it", sf->caches[i],
				    strerror(errno));
}

struct error *session_filter_run(struct session_filter *sf, const struct options *options,
				 const struct session_filter_hooks *hooks, void *state)
{
	const struct filter_hooks own = {
		.begin = begin,
		.record = on_record,
		.end = end,
		.header = hooks->header ? edit_header : NULL,
		.header_needs_arch = true,
	};
	struct error *err;

	sf->hooks = hooks;
	sf->state = state;
	if ((err = session_filter_open_dsos(sf)))
		return err;
	err = filter_run(options, &own, sf);
	session_filter_check_caches(sf);
	return err;
}

void session_filter_release(struct session_filter *sf)
{
	if (sf->filter)
		session_release(&sf->session);
	dso_cache_release(&sf->dsos);
	finder_release(&sf->finder);
	free(sf->caches);
}

void report_unnamed(struct report *report, struct unnamed_samples *counts, double max_percent)
{
	unnamed_warn(counts, max_percent);
	report_count(report, "samples_named", counts->nr_samples - counts->nr_unnamed);
	report_count(report, "samples_unnamed", counts->nr_unnamed);
	for (const struct unnamed_place *place = counts->places; place; place = place->hh.next)
		report_append(report, "unnamed",
			      json_pack("{so sI}", "binary", json_text(place->title), "samples",
					(json_int_t)place->count));
}
