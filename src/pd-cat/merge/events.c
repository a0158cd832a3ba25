#include "events.h"

/* A pipe's ATTR record holds little more. */
#define MAX_SHARED_IDS 7000

struct draft {
	const struct event *model;
	const struct capture *last_user;
	struct buffer ids;
};

/* The drafts with one config, of those that inputs may share. */
struct kin {
	u64 config;
	size_t *drafts, count;
	UT_hash_handle hh;
};

struct plan {
	struct draft *drafts;
	size_t nr_drafts;
	struct kin *by_config;
	u64 *taken_ids; /* open-addressed, with 2^id_bits slots; 0 is a free one */
	unsigned int id_bits;
	u64 highest_id;
	size_t **draft_of; /* by capture and event */
	size_t nr_captures;
};

static void kin_free(struct kin *kin)
{
	free(kin->drafts);
	free(kin);
}

static void plan_release(struct plan *plan)
{
	for (size_t i = 0; i < plan->nr_drafts; i++)
		buffer_release(&plan->drafts[i].ids);
	for (size_t i = 0; i < plan->nr_captures; i++)
		free(plan->draft_of[i]);
	free(plan->drafts);
	free(plan->draft_of);
	free(plan->taken_ids);
	HASH_RELEASE(plan->by_config, kin_free);
}

static void plan_init(struct plan *plan, const struct capture *captures, size_t count)
{
	size_t nr_ids = 0;

	for (size_t i = 0; i < count; i++) {
		const struct header *header = &captures[i].reader.header;

		nr_ids += header->nr_ids;
		ARRAY_APPEND(plan->draft_of, plan->nr_captures,
			     xresize(NULL, header->nr_events, sizeof(size_t)));
		for (size_t j = 0; j < header->nr_events; j++)
			for (size_t k = 0; k < header->events[j]->nr_ids; k++)
				plan->highest_id = MAX(plan->highest_id, header->events[j]->ids[k]);
	}
	for (plan->id_bits = 1; BIT(plan->id_bits) <= nr_ids + nr_ids / 2;)
		plan->id_bits++;
	plan->taken_ids = xzalloc(sizeof(u64) << plan->id_bits);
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

static struct kin *kin_of(struct plan *plan, const struct event *event)
{
	const u64 config = attr_get(&event->attr, ATTR_CONFIG);
	struct kin *kin;

	HASH_FIND(hh, plan->by_config, &config, sizeof(config), kin);
	if (!kin) {
		kin = xmemdup(&(struct kin){ config }, sizeof(*kin));
		HASH_ADD(hh, plan->by_config, config, sizeof(config), kin);
	}
	return kin;
}

static size_t find_draft(struct plan *plan, const struct capture *capture,
			 const struct event *event)
{
	const struct draft fresh = { event, capture, .ids.swap = event->attr.swap };
	/* A group is described by the places of its events, which must stay together. */
	struct kin *kin =
		capture->reader.header.features[FEATURE_GROUP_DESC] ? NULL : kin_of(plan, event);

	for (size_t i = 0; kin && i < kin->count; i++) {
		struct draft *draft = &plan->drafts[kin->drafts[i]];

		if (draft->last_user != capture && same_event(draft->model, event) &&
		    draft->ids.size / sizeof(u64) + event->nr_ids <= MAX_SHARED_IDS) {
			draft->last_user = capture;
			return kin->drafts[i];
		}
	}
	if (kin)
		ARRAY_APPEND(kin->drafts, kin->count, plan->nr_drafts);
	ARRAY_APPEND(plan->drafts, plan->nr_drafts, fresh);
	return plan->nr_drafts - 1;
}

/* False if it is taken already, or is 0. */
static bool claim_id(struct plan *plan, u64 id)
{
	size_t slot = hash_slot(id, plan->id_bits);

	while (plan->taken_ids[slot] && plan->taken_ids[slot] != id)
		slot = (slot + 1) & (BIT(plan->id_bits) - 1);
	if (plan->taken_ids[slot] == id)
		return false;
	plan->taken_ids[slot] = id;
	return true;
}

/* An id stays as it is, unless an earlier input has it. */
static void take_ids(struct plan *plan, struct capture *capture, const struct event *event,
		     struct draft *draft)
{
	for (size_t i = 0; i < event->nr_ids; i++) {
		u64 id = event->ids[i];

		if (!claim_id(plan, id)) {
			id = ++plan->highest_id;
			relabeling_add(&capture->relabeling, event->ids[i], id);
		}
		buffer_put_u64(&draft->ids, id);
	}
}

static void plan_events(struct plan *plan, struct capture *captures, bool named)
{
	for (size_t i = 0; i < plan->nr_captures; i++) {
		const struct header *header = &captures[i].reader.header;

		for (size_t j = 0; j < header->nr_events; j++) {
			const struct event *event = header->events[j];

			if (!!event->name != named)
				continue;
			plan->draft_of[i][j] = find_draft(plan, &captures[i], event);
			take_ids(plan, &captures[i], event, &plan->drafts[plan->draft_of[i][j]]);
		}
	}
}

/* A reader must find every record's id in the same place, before it knows the layout. */
static bool ids_are_in_one_place(const struct plan *plan)
{
	for (size_t i = 1; i < plan->nr_drafts; i++) {
		const struct event *first = plan->drafts[0].model, *event = plan->drafts[i].model;

		if (!id_offset(&event->sample) ||
		    id_offset(&event->sample) != id_offset(&first->sample) ||
		    id_offset(&event->trailer) != id_offset(&first->trailer))
			return false;
	}
	return true;
}

must_check static struct error *add_event(struct header *merged, struct plan *plan,
					  struct draft *draft, bool needs_identifier)
{
	const struct event *model = draft->model;
	auto_buffer struct buffer attr = { .swap = merged->swap };

	buffer_put(&attr, model->attr.data, model->attr.size);
	if (needs_identifier)
		attr_add_identifier(&attr);
	if (!draft->ids.size)
		buffer_put_u64(&draft->ids, ++plan->highest_id);
	return relabel_event(merged, model, &attr, &draft->ids);
}

struct error *merge_events(struct header *merged, struct capture *captures, size_t count)
{
	on_scope_exit(plan_release) struct plan plan = { 0 };
	bool needs_identifier;
	struct error *err;

	/* Unnamed events go last, where EVENT_DESC can leave them for perf to name. */
	plan_init(&plan, captures, count);
	plan_events(&plan, captures, true);
	plan_events(&plan, captures, false);

	needs_identifier = !ids_are_in_one_place(&plan);
	for (size_t i = 0; i < plan.nr_drafts; i++)
		if ((err = add_event(merged, &plan, &plan.drafts[i], needs_identifier)))
			return err;

	for (size_t i = 0; i < plan.nr_captures; i++) {
		size_t nr_events = captures[i].reader.header.nr_events;

		relabeling_seal(&captures[i].relabeling);
		captures[i].merged_events = xresize(NULL, nr_events, sizeof(struct event *));
		for (size_t j = 0; j < nr_events; j++)
			captures[i].merged_events[j] = merged->events[plan.draft_of[i][j]];
	}
	return NULL;
}
