#include "folded.h"

#include "base/diag.h"
#include "base/text.h"
#include "format/event_name.h"
#include "session/frame_name.h"

struct machine_event {
	const struct machine *machine;
	const struct event *event;
	const struct event *other; /* An event that has samples too but is not shown, or NULL. */
	UT_hash_handle hh;
};

static const char unknown[] = "[unknown]", in_guest[] = "[guest]";

void folded_init(struct folded *folded, struct session *session, struct selection *selection,
		 bool by_period)
{
	*folded = (struct folded){ session, selection, by_period };
}

static const char *frame_text(struct session *session, const struct frame *frame)
{
	const struct frame_name *name = frame_name(session, frame);
	const char *symbol = name->symbol ? name->symbol : unknown;

	if (likely(!session->dsos->wants_lines))
		return symbol;
	if (name->line)
		return intern_and_free(&session->dsos->strings,
				       xasprintf("%s (%s)", symbol, last_component(name->line)));
	return name->symbol ? frame_symbol_and_offset(session, name) : symbol;
}

static struct machine_event *find_chosen(const struct folded *folded, const struct machine *machine)
{
	struct machine_event *chosen;

	if (folded->chosen && folded->chosen->machine == machine)
		return folded->chosen;
	HASH_FIND_PTR(folded->chosen, &machine, chosen);
	return chosen;
}

/* Returns true unless an earlier event of this machine is known to have samples. */
static bool may_be_first(struct folded *folded, const struct machine *machine,
			 const struct event *event)
{
	struct machine_event *chosen = find_chosen(folded, machine);

	if (!chosen) {
		chosen = xmemdup(&(struct machine_event){ machine, event }, sizeof(*chosen));
		HASH_ADD_PTR(folded->chosen, machine, chosen);
	}
	if (event != chosen->event) {
		chosen->other = event->index > chosen->event->index ? event : chosen->event;
		chosen->event = event->index > chosen->event->index ? chosen->event : event;
	}
	return event == chosen->event;
}

/* The host's samples of a guest would repeat the guest's own, or have no names without a kernel. */
static bool shows_frames(const struct session *session, const struct resolved_sample *sample)
{
	return !sample->guest ||
	       (!session->header->has_guests && machine_has_kernel(sample->guest));
}

void folded_add(struct folded *folded, const struct resolved_sample *sample)
{
	struct session *session = folded->session;
	const size_t nr_frames = shows_frames(session, sample) ? sample->nr_frames : 0;
	const size_t size =
		sizeof(struct stack_key) + (nr_frames + !!sample->guest) * sizeof(char *);
	struct stack_key *key = (void *)buffer_reserve(&folded->key, size);

	if (!selection_has_event(folded->selection, session->header, sample->event) ||
	    !may_be_first(folded, sample->machine, sample->event))
		return;
	folded->has_stack_copies |= !!(sample->event->sample_type & SAMPLE_STACK_USER);
	*key = (struct stack_key){ sample->event, sample->machine, sample->comm };
	for (size_t i = 0; i < nr_frames; i++)
		key->frames[i] = frame_text(session, &sample->frames[i]);
	if (sample->guest)
		key->frames[nr_frames] = in_guest;
	stack_counts_add(&folded->counts, key, size, folded->by_period ? sample->period : 1);
}

/* Keeps each machine's event only if it counts the same thing as the first event of them all. */
static void choose_events(struct folded *folded)
{
	const struct header *header = folded->session->header;
	const struct event *first = NULL, *other = NULL;
	struct machine_event *chosen;

	for (chosen = folded->chosen; chosen; chosen = chosen->hh.next)
		if (!first || chosen->event->index < first->index)
			first = chosen->event;
	for (chosen = folded->chosen; chosen; chosen = chosen->hh.next) {
		other = other ? other : chosen->other;
		if (!event_names_are_alike(event_name(header, first),
					   event_name(header, chosen->event))) {
			other = chosen->event;
			chosen->event = NULL;
		}
	}
	if (!first)
		diag_notice("there are no such samples");
	else if (other)
		diag_notice("these are the stacks of %s; for others, such as %s, use --event",
			    event_name(header, first), event_name(header, other));
}

static bool is_of_chosen_event(void *folded, const struct stack_key *key)
{
	return find_chosen(folded, key->machine)->event == key->event;
}

void folded_finish(struct folded *folded, struct printer *printer)
{
	choose_events(folded);
	stack_counts_finish(&folded->counts, is_of_chosen_event, folded, printer);
	if (folded->has_stack_copies)
		diag_unresolved("user stacks",
				"they are not unwound, so those callers are missing; "
				"record with --call-graph fp");
	HASH_RELEASE(folded->chosen, free);
	buffer_release(&folded->key);
}
