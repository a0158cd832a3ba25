/* Checks that the captures hold what the criteria select by. */
#include "selector.h"

#include "format/event_name.h"

must_check static struct error *check_event_name(const char *name,
						 const struct input_capture *captures, size_t count)
{
	auto_buffer struct buffer known = { 0 };

	for (size_t i = 0; i < count; i++) {
		const struct header *header = &captures[i].reader->header;
		auto_free bool *matches = xzalloc(header->nr_events * sizeof(bool));

		if (events_match(header, name, matches))
			return NULL;
		for (size_t j = 0; i == 0 && j < header->nr_events; j++)
			if (header->events[j]->name)
				buffer_printf(&known, " %s", header->events[j]->name);
	}
	buffer_put_zeros(&known, 1);
	return error_new(ERROR_USAGE, "--event: no event is called '%s'; the events in %s are:%s",
			 name, capture_name(captures),
			 known.size > 1 ? (char *)known.data : " unnamed, so give a number from 0");
}

must_check static struct error *check_fields(const struct criteria *criteria,
					     const struct input_capture *capture)
{
	const struct header *header = &capture->reader->header;
	const struct {
		bool is_used;
		u64 field;
		const char *what, *record_option;
	} needs[] = {
		{ criteria->times.ranges.count || criteria->times.nr_shares, SAMPLE_TIME, "time",
		  "--timestamp" },
		{ criteria->pids.count || criteria->tids.count || criteria->comms.count, SAMPLE_TID,
		  "thread", "perf's default options" },
		{ criteria->cpus.count, SAMPLE_CPU, "CPU", "--sample-cpu" },
		{ criteria->cgroups.count, SAMPLE_CGROUP, "cgroup", "--all-cgroups" },
	};
	u64 sampled = 0;

	if (capture->has_type[RECORD_AUXTRACE] || capture->has_type[RECORD_STAT])
		return error_new(ERROR_USAGE, "%s holds %s, which cannot be filtered",
				 capture_name(capture),
				 capture->has_type[RECORD_STAT] ? "the counts of perf stat" :
								  "AUX data (a hardware trace)");
	for (size_t i = 0; i < header->nr_events; i++)
		sampled |= header->events[i]->sample_type;
	for (size_t i = 0; i < ARRAY_SIZE(needs); i++)
		if (needs[i].is_used && !(sampled & needs[i].field))
			return error_new(
				ERROR_USAGE,
				"the samples in %s have no %s to filter by; record with %s",
				capture_name(capture), needs[i].what, needs[i].record_option);
	return NULL;
}

struct error *criteria_check(struct criteria *criteria, const struct input_capture *captures,
			     size_t count)
{
	u64 first = UINT64_MAX, last = 0;
	struct error *err;

	for (size_t i = 0; i < criteria->events.count; i++)
		if ((err = check_event_name(criteria->events.list[i], captures, count)))
			return err;
	for (size_t i = 0; i < count; i++) {
		if ((err = check_fields(criteria, &captures[i])))
			return err;
		if (captures[i].last_sample)
			first = MIN(first, captures[i].first_sample);
		last = MAX(last, captures[i].last_sample);
	}
	times_resolve(&criteria->times, MIN(first, last), last);
	return NULL;
}
