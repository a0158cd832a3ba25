#include "profile.h"

#include "base/diag.h"
#include "pd-profile/read/locations.h"
#include "rows.h"

/* A message lists at most this many events. */
#define MAX_EVENTS_LISTED 12

static void event_release(struct profile_event *event)
{
	unnamed_release(&event->unnamed);
	free(event);
}

void profile_release(struct profile *profile)
{
	locations_release(profile);
	HASH_RELEASE(profile->events, event_release);
	HASH_RELEASE(profile->run_sets, free);
	HASH_RELEASE(profile->groups, free);
	HASH_RELEASE(profile->stacks, free);
	HASH_RELEASE(profile->rows, free);
}

void profile_take_stacks(struct profile *profile, struct stack **stacks, enum side side)
{
	struct stack *stack = *stacks, *next, *known;

	HASH_CLEAR(hh, *stacks);
	for (; stack; stack = next) {
		const unsigned int size = stack->hh.keylen, hash = stack->hh.hashv;

		next = stack->hh.next;
		HASH_FIND_BYHASHVALUE(hh, profile->stacks, &stack->group, size, hash, known);
		if (known)
			weight_add(&known->weight[side], &stack->weight[side]);
		if (known || !stack->weight[side].nr_samples)
			free(stack);
		else
			HASH_ADD_BYHASHVALUE(hh, profile->stacks, group, size, hash, stack);
	}
}

static u64 nr_captures(const struct profile_event *event)
{
	return event->nr_captures[CURRENT] + event->nr_captures[BASE];
}

static bool is_on_both_sides(const struct profile_event *event)
{
	return event->nr_captures[CURRENT] && event->nr_captures[BASE];
}

static int compare_events(const struct profile_event *a, const struct profile_event *b)
{
	if (is_on_both_sides(a) != is_on_both_sides(b))
		return is_on_both_sides(a) ? -1 : 1;
	return nr_captures(a) != nr_captures(b) ? COMPARE(nr_captures(b), nr_captures(a)) :
						  COMPARE(a->rank, b->rank);
}

/* Lists `event` and the later events that have samples. The caller frees the text. */
static char *list_events(const struct profile_event *event)
{
	struct buffer list = { 0 };

	for (int i = 0; event && nr_captures(event); i++, event = event->hh.next) {
		buffer_printf(&list, "%s%s", i ? ", " : "",
			      i < MAX_EVENTS_LISTED ? event->name : "and more");
		if (i == MAX_EVENTS_LISTED)
			break;
	}
	buffer_put_zeros(&list, 1);
	return (char *)list.data;
}

static void drop_other_events(struct profile *profile)
{
	struct stack *stack = profile->stacks, *next;

	HASH_CLEAR(hh, profile->stacks);
	for (; stack; stack = next) {
		const unsigned int size = stack->hh.keylen, hash = stack->hh.hashv;

		next = stack->hh.next;
		if (stack->group->key.runs->key.event == profile->event)
			HASH_ADD_BYHASHVALUE(hh, profile->stacks, group, size, hash, stack);
		else
			free(stack);
	}
}

struct error *profile_choose_event(struct profile *profile)
{
	auto_free char *others = NULL;
	struct profile_event *first;

	HASH_SORT(profile->events, compare_events);
	first = profile->events;
	if (profile->options.compares && !(first && is_on_both_sides(first))) {
		others = list_events(first);
		return error_new(ERROR_USAGE, "--base: no event has samples on both sides%s%s",
				 *others ? "; the captures have " : "", others);
	}
	if (!first || !nr_captures(first))
		return NULL;
	profile->event = first;
	if (profile->options.keeps_events) {
		for (const struct profile_event *next = first->hh.next; next; next = next->hh.next)
			unnamed_merge(&first->unnamed, &next->unnamed);
		return NULL;
	}
	others = list_events(first->hh.next);
	if (*others) {
		diag_notice("this is the profile of %s, as unlike events are never added; "
			    "choose another with --event: %s",
			    first->name, others);
		drop_other_events(profile);
	}
	return NULL;
}

long double profile_total(const struct profile *profile, enum side side)
{
	long double total = 0;

	for (const struct run_set *runs = profile->run_sets; runs; runs = runs->hh.next)
		if (runs->key.event == profile->event)
			total += shown_cost(profile, runs, side, runs->cost[side].weight.sum);
	return total;
}

bool profile_is_in_time(const struct profile *profile)
{
	const char *name = profile->event ? profile->event->key.bare_name : "";

	if (profile->options.weight != WEIGHT_PERIOD)
		return profile->options.weight == WEIGHT_OFF_CPU;
	return !strcmp(name, "cpu-clock") || !strcmp(name, "task-clock") ||
	       !strcmp(name, "offcpu-time");
}

const char *profile_unit(const struct profile *profile)
{
	if (profile->options.weight == WEIGHT_SAMPLES)
		return "samples";
	return profile_is_in_time(profile) ? "nanoseconds" : "count";
}
