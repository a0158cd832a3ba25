/* What the user asked to keep, in the syntax of perf script. An empty list keeps everything. */
#pragma once

#include "base/error.h"

/* A range includes both of its ends. */
struct range {
	u64 first, last;
};

struct ranges {
	struct range *list;
	size_t count;
};

struct names {
	char **list;
	size_t count;
};

/* A part of the time between the first sample and the last, from 0 to 1. */
struct share {
	double start, end;
};

struct times {
	struct ranges ranges;
	struct share *shares;
	size_t nr_shares;
};

struct criteria {
	struct times times;
	struct ranges pids, tids, cpus;
	struct names comms, events, cgroups;
};

/* These functions parse options. Each adds to its target, so an option may be repeated. */
must_check struct error *times_add(void *times, const char *value);
must_check struct error *numbers_add(void *ranges, const char *value);
must_check struct error *names_add(void *names, const char *value);
must_check struct error *events_add(void *names, const char *value);
must_check struct error *cgroup_add(void *names, const char *value);

void criteria_release(struct criteria *criteria);
bool criteria_are_given(const struct criteria *criteria);

/* Turns the percentages of --time into ranges of time. */
void times_resolve(struct times *times, u64 first_sample, u64 last_sample);

static inline bool ranges_allow(const struct ranges *ranges, u64 value)
{
	for (size_t i = 0; i < ranges->count; i++)
		if (ranges->list[i].first <= value && value <= ranges->list[i].last)
			return true;
	return !ranges->count;
}
