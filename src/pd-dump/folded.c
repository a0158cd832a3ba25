#include "folded.h"

#include "base/diag.h"
#include "base/text.h"
#include "format/callchain.h"
#include "stack.h"

struct machine_event {
	const struct site *site;
	const struct event *event;
	const struct event *other; /* one that was passed over */
	UT_hash_handle hh;
};

static const char unknown[] = "[unknown]", in_guest[] = "[guest]";

static inline void put_name(struct buffer *key, const char *name)
{
	buffer_put(key, &name, sizeof(name));
}

static const char *name_with_line(struct scene *scene, const char *name, const char *line)
{
	auto_free char *text = xasprintf("%s (%s)", name, last_component(line));

	return scene_intern(scene, text);
}

static const char *frame_name(struct scene *scene, const struct place *place)
{
	const char *name = place->symbol ? place->symbol : unknown;

	if (likely(!scene->wants_lines))
		return name;
	if (place->line)
		return name_with_line(scene, name, place->line);
	return place->symbol ? scene_symbol_and_offset(scene, place) : name;
}

static void put_frames(struct buffer *key, struct stack *stack)
{
	while (stack_next(stack))
		put_name(key, frame_name(stack->site->scene, stack->place));
}

static u64 thread_key(const struct stack *stack, pid_t tid)
{
	return (u64)stack->site->pid << 32 | (u32)tid;
}

must_check static struct error *add_deferred(struct folded *folded, const struct record *rec)
{
	const struct sample_id id = sample_id_decode(rec);
	struct buffer *frames = &folded->key;
	struct stack stack;
	struct error *err;
	struct span chain;
	u64 cookie;

	if ((err = deferred_callchain(rec, &cookie, &chain)))
		return err;
	stack_begin_deferred(&stack, folded->scene, rec, &id, chain);
	frames->size = 0;
	if (postponed_awaits(&folded->postponed, thread_key(&stack, id.tid), cookie))
		put_frames(frames, &stack);
	postponed_settle(&folded->postponed, thread_key(&stack, id.tid), buffer_span(frames));
	return NULL;
}

static struct machine_event *find_chosen(const struct folded *folded, const struct site *site)
{
	struct machine_event *chosen;

	if (folded->chosen && folded->chosen->site == site)
		return folded->chosen;
	HASH_FIND_PTR(folded->chosen, &site, chosen);
	return chosen;
}

static bool may_be_first(struct folded *folded, const struct site *site, const struct event *event)
{
	struct machine_event *chosen = find_chosen(folded, site);

	if (!chosen) {
		chosen = xmemdup(&(struct machine_event){ site, event }, sizeof(*chosen));
		HASH_ADD_PTR(folded->chosen, site, chosen);
	}
	if (event != chosen->event) {
		chosen->other = event->index > chosen->event->index ? event : chosen->event;
		chosen->event = event->index > chosen->event->index ? chosen->event : event;
	}
	return event == chosen->event;
}

static void add_stack(struct folded *folded, const struct event *event, u64 period, pid_t tid,
		      struct stack *stack)
{
	const u64 weight = folded->by_period ? period : 1;
	struct buffer *key = &folded->key;

	if (!selection_has_event(folded->selection, folded->names, event) ||
	    !may_be_first(folded, stack->thread_site, event))
		return;
	folded->has_user_stacks |= !!(event->sample_type & SAMPLE_STACK_USER);

	key->size = 0;
	buffer_put(key,
		   &(struct stack_key){ event, stack->thread_site,
					scene_comm(stack->thread_site, tid) },
		   sizeof(struct stack_key));
	/* The host's view of a running guest covers the same time as the guest's own samples. */
	if (stack->site == stack->thread_site ||
	    (!folded->scene->header->has_guests && stack->site->kernel))
		put_frames(key, stack);
	if (stack->site != stack->thread_site)
		put_name(key, in_guest);
	if (unlikely(stack->is_deferred))
		postponed_add(&folded->postponed, thread_key(stack, tid), stack->cookie,
			      buffer_span(key), weight);
	else
		stack_counts_add(&folded->counts, buffer_span(key), weight);
}

must_check static struct error *add_sample(struct folded *folded, const struct record *rec)
{
	const u64 type = rec->event->sample_type;
	const struct counters counters =
		type & SAMPLE_READ ? record_counters(rec) : (struct counters){ 0 };
	const struct sample_id id = sample_id_decode(rec);
	struct span fields[NR_SAMPLE_FIELDS];
	struct stack stack;
	struct error *err;

	if ((err = sample_fields(rec,
				 type & SAMPLE_BRANCH_STACK ? FIELD_BRANCH_STACK : FIELD_CALLCHAIN,
				 fields)))
		return err;
	stack_begin(&stack, folded->scene, rec, &id, fields);
	if (likely(!counters.first_id))
		add_stack(folded, rec->event, sample_period(rec, &id), id.tid, &stack);
	for (size_t i = 0; counters.first_id && i < counters.count; i++) {
		struct stack same = stack;
		u64 period;
		const struct event *member = readings_take(&folded->readings, folded->scene->header,
							   rec, &counters, i, &period);

		if (member)
			add_stack(folded, member, period, id.tid, &same);
	}
	return NULL;
}

void folded_begin(struct folded *folded, struct scene *scene, struct event_names *names,
		  struct selection *selection)
{
	folded->scene = scene;
	folded->names = names;
	folded->selection = selection;
	folded->postponed.counts = &folded->counts;
}

struct error *folded_add(struct folded *folded, const struct record *rec)
{
	if (!rec->event)
		return NULL;
	return rec->type == RECORD_SAMPLE ? add_sample(folded, rec) : add_deferred(folded, rec);
}

static bool are_alike(struct folded *folded, const struct event *a, const struct event *b)
{
	return event_names_are_alike(event_name(folded->names, a), event_name(folded->names, b));
}

/* Leaves each machine's event only if it counts the same thing as the first of them all. */
static void settle_events(struct folded *folded)
{
	const struct event *first = NULL, *other = NULL;
	struct machine_event *chosen;

	for (chosen = folded->chosen; chosen; chosen = chosen->hh.next)
		if (!first || chosen->event->index < first->index)
			first = chosen->event;
	for (chosen = folded->chosen; chosen; chosen = chosen->hh.next) {
		other = other ? other : chosen->other;
		if (!are_alike(folded, first, chosen->event)) {
			other = chosen->event;
			chosen->event = NULL;
		}
	}
	if (!first)
		diag_notice("there are no such samples");
	else if (other)
		diag_notice("these are the stacks of %s; for others, such as %s, use --event",
			    event_name(folded->names, first), event_name(folded->names, other));
}

static bool is_of_chosen_event(void *folded, const struct stack_key *key)
{
	return find_chosen(folded, key->site)->event == key->event;
}

void folded_finish(struct folded *folded, struct printer *printer)
{
	postponed_finish(&folded->postponed);
	settle_events(folded);
	stack_counts_finish(&folded->counts, is_of_chosen_event, folded, printer);
	if (folded->has_user_stacks)
		diag_unresolved("user stacks",
				"they are not unwound, so those callers are missing; "
				"record with --call-graph fp");
	HASH_RELEASE(folded->chosen, free);
	readings_release(&folded->readings);
	buffer_release(&folded->key);
}
