#include "folded.h"

#include "base/diag.h"
#include "base/text.h"
#include "format/event_name.h"

struct machine_event {
	const struct machine *machine;
	const struct event *event;
	const struct event *other; /* An event that has samples too but is not shown, or NULL. */
	const char *root;	   /* The outermost name of a guest's stacks, or NULL. */
	u32 tag;		   /* The tag of the event's stacks. */
	struct unnamed_samples unnamed;
	UT_hash_handle hh;
};

/* The text of a frame with --srcline, kept so that it is formatted only once. */
struct line_text {
	struct line_key {
		const char *function, *file;
		u64 number; /* The line or, if there is no file, the offset in the function. */
	} key;
	const char *text;
	UT_hash_handle hh;
};

static const char unknown[] = "[unknown]", in_guest[] = "[guest]";

void folded_init(struct folded *folded, struct session *session, struct selection *selection,
		 bool by_period, bool shows_lines)
{
	*folded = (struct folded){ session, selection, by_period, shows_lines };
}

static const char *text_with_line(struct folded *folded, const struct line_key *key)
{
	struct line_text *known = HASH_FINDNEW(folded->line_texts, key, key, sizeof(*key));

	if (!known->text)
		known->text = intern_and_free(
			&folded->session->dsos->strings,
			key->file ? xasprintf("%s (%s:%" PRIu64 ")", key->function,
					      last_component(key->file), key->number) :
				    xasprintf("%s+0x%" PRIx64, key->function, key->number));
	return known->text;
}

static const char *function_text(struct folded *folded, const struct frame_name *name, size_t index)
{
	const struct source_frame frame = frame_function(name, index);
	const bool has_offset = name->symbol && index + 1 == frame_nr_functions(name);
	const struct line_key key = { frame.function ? frame.function : unknown, frame.file,
				      frame.file ? frame.line : name->symbol_offset };

	return folded->shows_lines && (frame.file || has_offset) ? text_with_line(folded, &key) :
								   key.function;
}

static inline void put_frame(struct folded *folded, const char *text)
{
	buffer_put_u32(&folded->key, caller_part(&folded->counts.parts, text));
}

static void put_functions(struct folded *folded, const struct frame *frame)
{
	const struct frame_name *name = frame_name(folded->session, frame);

	for (size_t i = 0; i < frame_nr_functions(name); i++)
		put_frame(folded, function_text(folded, name, i));
}

/* Without lines and inlined calls, each frame is one symbol. This is the tool's inner loop. */
static void put_symbols(struct folded *folded, const struct frame *frames, size_t count)
{
	u32 *parts = (void *)buffer_extend(&folded->key, count * sizeof(*parts));
	struct session *session = folded->session;

	for (size_t i = 0; i < count; i++) {
		struct frame_name *name = frame_name(session, &frames[i]);

		if (unlikely(!name->priv))
			name->priv = 1 + caller_part(&folded->counts.parts,
						     name->symbol ? name->symbol : unknown);
		parts[i] = name->priv - 1;
	}
}

/* Returns the event under which a sample counts, which is one for all parts of a hybrid event. */
static const struct event *whole_event(struct folded *folded, const struct event *event)
{
	if (unlikely(!folded->first_parts))
		folded->first_parts = xzalloc(MAX_EVENTS * sizeof(*folded->first_parts));
	if (unlikely(!folded->first_parts[event->index]))
		folded->first_parts[event->index] =
			event_first_part(folded->session->header, event);
	return folded->first_parts[event->index];
}

static struct machine_event *find_chosen(const struct folded *folded, const struct machine *machine)
{
	struct machine_event *chosen;

	if (folded->chosen && folded->chosen->machine == machine)
		return folded->chosen;
	HASH_FIND_PTR(folded->chosen, &machine, chosen);
	return chosen;
}

/* Stacks that have the entry's earlier tag will be left out. */
static void give_new_tag(struct folded *folded, struct machine_event *chosen)
{
	chosen->tag = folded->nr_tags;
	ARRAY_APPEND(folded->tag_owners, folded->nr_tags, chosen);
}

/* Returns the machine's entry, or NULL if an earlier event of the machine has samples. */
static struct machine_event *choose_if_first(struct folded *folded, const struct machine *machine,
					     const struct event *event)
{
	struct machine_event *chosen = find_chosen(folded, machine);

	if (!chosen) {
		chosen = xmemdup(&(struct machine_event){ machine, event }, sizeof(*chosen));
		if (machine->pid != HOST_MACHINE)
			chosen->root = intern_and_free(&folded->session->dsos->strings,
						       xasprintf("guest-%d", machine->pid));
		give_new_tag(folded, chosen);
		HASH_ADD_PTR(folded->chosen, machine, chosen);
	}
	if (event->index > chosen->event->index) {
		chosen->other = event;
		return NULL;
	}
	if (event != chosen->event) {
		chosen->other = chosen->event;
		chosen->event = event;
		unnamed_release(&chosen->unnamed);
		give_new_tag(folded, chosen);
	}
	return chosen;
}

void folded_add(struct folded *folded, const struct resolved_sample *sample)
{
	struct session *session = folded->session;
	const struct event *event = whole_event(folded, sample->event);
	struct machine_event *chosen;

	if (!selection_has_event(folded->selection, session->header, sample->event) ||
	    !(chosen = choose_if_first(folded, sample->machine, event)))
		return;
	folded->key.size = 0;
	if (sample_has_own_frames(session, sample)) {
		unnamed_count(&chosen->unnamed, session, sample->nr_frames ? sample->frames : NULL);
		if (likely(!session->dsos->wants_lines))
			put_symbols(folded, sample->frames, sample->nr_frames);
		else
			for (size_t i = 0; i < sample->nr_frames; i++)
				put_functions(folded, &sample->frames[i]);
	}
	if (sample->guest)
		put_frame(folded, in_guest);
	put_frame(folded, sample->comm);
	if (chosen->root)
		put_frame(folded, chosen->root);
	stack_counts_add(&folded->counts, chosen->tag, (const void *)folded->key.data,
			 folded->key.size / sizeof(u32), folded->by_period ? sample->period : 1);
}

static bool count_the_same(const struct header *header, const struct event *a,
			   const struct event *b)
{
	auto_free char *one = event_common_name(header, a), *other = event_common_name(header, b);

	return event_names_are_alike(one, other);
}

static void mention_other_event(const struct header *header, const struct event *shown,
				const struct event *other)
{
	auto_free char *name = event_common_name(header, shown);
	auto_free char *other_name = event_common_name(header, other);

	diag_notice("these are the stacks of %s; for others, such as %s, use --event", name,
		    other_name);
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
		if (!count_the_same(header, first, chosen->event)) {
			other = chosen->event;
			chosen->event = NULL;
		}
	}
	if (!first)
		diag_notice("there are no such samples");
	else if (other)
		mention_other_event(header, first, other);
}

static bool is_of_chosen_event(void *folded, u32 tag)
{
	const struct machine_event *chosen = ((struct folded *)folded)->tag_owners[tag];

	return chosen->event && chosen->tag == tag;
}

void folded_finish(struct folded *folded, struct printer *printer, struct unnamed_samples *unnamed)
{
	choose_events(folded);
	stack_counts_finish(&folded->counts, is_of_chosen_event, folded, printer);
	for (struct machine_event *chosen = folded->chosen; chosen; chosen = chosen->hh.next) {
		if (chosen->event)
			unnamed_merge(unnamed, &chosen->unnamed);
		unnamed_release(&chosen->unnamed);
	}
	HASH_RELEASE(folded->chosen, free);
	HASH_RELEASE(folded->line_texts, free);
	free(folded->tag_owners);
	free(folded->first_parts);
	buffer_release(&folded->key);
}
