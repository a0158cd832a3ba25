/* The events of a merged capture. */
#include "merge.h"

/* A merged event gets no more ids than fit in a pipe's ATTR record. */
#define MAX_SHARED_IDS 7000

/* An event of the merged capture, while its ids are gathered. */
struct planned_event {
	const struct event *model;	       /* The first input event that maps to this event. */
	const struct input_capture *last_user; /* Two events of one capture are never merged. */
	struct buffer ids;
};

/* The indexes of the planned events that have one attr.config and that inputs may share. */
struct same_config {
	u64 config;
	size_t *indexes, count;
	UT_hash_handle hh;
};

struct event_plan {
	struct planned_event *events;
	size_t nr_events;
	struct same_config *by_config;
	struct id_map taken_ids;
	u64 highest_id;
	size_t **index_of; /* The index in `events`, by capture and input event. */
	size_t nr_captures;
};

static void same_config_free(struct same_config *similar)
{
	free(similar->indexes);
	free(similar);
}

static void plan_release(struct event_plan *plan)
{
	for (size_t i = 0; i < plan->nr_events; i++)
		buffer_release(&plan->events[i].ids);
	for (size_t i = 0; i < plan->nr_captures; i++)
		free(plan->index_of[i]);
	free(plan->events);
	free(plan->index_of);
	id_map_release(&plan->taken_ids);
	HASH_RELEASE(plan->by_config, same_config_free);
}

static void plan_init(struct event_plan *plan, const struct input_capture *captures, size_t count)
{
	for (size_t i = 0; i < count; i++) {
		const struct header *header = &captures[i].reader->header;

		ARRAY_APPEND(plan->index_of, plan->nr_captures,
			     xresize(NULL, header->nr_events, sizeof(size_t)));
		for (size_t j = 0; j < header->nr_events; j++)
			for (size_t k = 0; k < header->events[j]->nr_ids; k++)
				plan->highest_id = MAX(plan->highest_id, header->events[j]->ids[k]);
	}
}

static bool same_event(const struct event *a, const struct event *b)
{
	if (!a->name != !b->name || (a->name && strcmp(a->name, b->name) != 0) ||
	    memcmp(a->attr.data + ATTR_TYPE, b->attr.data + ATTR_TYPE, sizeof(u32)) != 0)
		return false;
	for (size_t field = ATTR_CONFIG; field < MAX(a->attr.size, b->attr.size);
	     field += sizeof(u64))
		if (attr_get(&a->attr, field) != attr_get(&b->attr, field))
			return false;
	return true;
}

static size_t plan_event(struct event_plan *plan, const struct input_capture *capture,
			 const struct event *event)
{
	const struct planned_event fresh = { event, capture, .ids.swap = event->attr.swap };
	const u64 config = attr_get(&event->attr, ATTR_CONFIG);
	/* GROUP_DESC needs the events of a group to stay adjacent, so they are never shared. */
	struct same_config *similar =
		capture->reader->header.features[FEATURE_GROUP_DESC] ?
			NULL :
			HASH_FINDNEW(plan->by_config, config, &config, sizeof(config));

	for (size_t i = 0; similar && i < similar->count; i++) {
		struct planned_event *planned = &plan->events[similar->indexes[i]];

		if (planned->last_user != capture && same_event(planned->model, event) &&
		    planned->ids.size / sizeof(u64) + event->nr_ids <= MAX_SHARED_IDS) {
			planned->last_user = capture;
			return similar->indexes[i];
		}
	}
	if (similar)
		ARRAY_APPEND(similar->indexes, similar->count, plan->nr_events);
	ARRAY_APPEND(plan->events, plan->nr_events, fresh);
	return plan->nr_events - 1;
}

/* Adds the event's ids to `planned`, renumbering those that an earlier input has taken. */
static void take_ids(struct event_plan *plan, struct input_capture *capture,
		     const struct event *event, struct planned_event *planned)
{
	for (size_t i = 0; i < event->nr_ids; i++) {
		u64 id = event->ids[i];

		if (!id || id_map_set(&plan->taken_ids, id, 1)) {
			id = ++plan->highest_id;
			relabeling_add(&capture->relabeling, event->ids[i], id);
		}
		buffer_put_u64(&planned->ids, id);
	}
}

static void plan_events(struct event_plan *plan, struct input_capture *captures, bool named)
{
	for (size_t i = 0; i < plan->nr_captures; i++) {
		const struct header *header = &captures[i].reader->header;

		for (size_t j = 0; j < header->nr_events; j++) {
			const struct event *event = header->events[j];

			if (!!event->name != named)
				continue;
			plan->index_of[i][j] = plan_event(plan, &captures[i], event);
			take_ids(plan, &captures[i], event, &plan->events[plan->index_of[i][j]]);
		}
	}
}

/* Returns true if all events store the id at one offset, which a reader needs to find it. */
static bool ids_are_in_one_place(const struct event_plan *plan)
{
	for (size_t i = 1; i < plan->nr_events; i++) {
		const struct event *first = plan->events[0].model, *event = plan->events[i].model;

		if (!id_offset(&event->sample) ||
		    id_offset(&event->sample) != id_offset(&first->sample) ||
		    id_offset(&event->trailer) != id_offset(&first->trailer))
			return false;
	}
	return true;
}

must_check static struct error *add_event(struct header *merged, struct event_plan *plan,
					  struct planned_event *planned, bool needs_identifier)
{
	const struct event *model = planned->model;
	auto_buffer struct buffer attr = { .swap = merged->swap };

	buffer_put(&attr, model->attr.data, model->attr.size);
	if (needs_identifier)
		attr_add_identifier(&attr);
	if (!planned->ids.size)
		buffer_put_u64(&planned->ids, ++plan->highest_id);
	return relabel_event(merged, model, &attr, &planned->ids);
}

struct error *merge_events(struct header *merged, struct input_capture *captures, size_t count)
{
	on_scope_exit(plan_release) struct event_plan plan = { 0 };
	bool needs_identifier;
	struct error *err;

	/* Unnamed events go last, where EVENT_DESC can leave them for perf to name. */
	plan_init(&plan, captures, count);
	plan_events(&plan, captures, true);
	plan_events(&plan, captures, false);

	needs_identifier = !ids_are_in_one_place(&plan);
	for (size_t i = 0; i < plan.nr_events; i++)
		if ((err = add_event(merged, &plan, &plan.events[i], needs_identifier)))
			return err;

	for (size_t i = 0; i < plan.nr_captures; i++) {
		size_t nr_events = captures[i].reader->header.nr_events;

		captures[i].merged_events = xresize(NULL, nr_events, sizeof(struct event *));
		for (size_t j = 0; j < nr_events; j++)
			captures[i].merged_events[j] = merged->events[plan.index_of[i][j]];
	}
	return NULL;
}
