#include "cli/header_edit.h"

#include "format/header/event_desc.h"
#include "format/header/merge.h"
#include "format/header/pipe_header.h"

/* Only attrs and a few short features precede the ARCH feature, unless a pipe lacks it. */
#define MAX_WAITING_SIZE (4 * MIB)

#define auto_header on_scope_exit(header_release)

must_check static struct error *copy_events(struct header *to, const struct header *from,
					    size_t first, size_t end)
{
	struct error *err = NULL;

	for (size_t i = first; !err && i < end; i++) {
		auto_buffer struct buffer ids = { .swap = from->swap };

		event_put_ids(from->events[i], &ids);
		err = relabel_event(to, from->events[i], &from->events[i]->attr, &ids);
	}
	return err;
}

/* Runs the hook on `part` with the input's new events, and adds the result to the output. */
must_check static struct error *add_part(struct header_edit *edit, struct header *part)
{
	struct header *input = edit->input, *output = &edit->output;
	struct error *err;

	if (input->features[FEATURE_EVENT_DESC] && output->nr_events < input->nr_events)
		event_desc_read(input);
	if ((err = copy_events(part, input, output->nr_events, input->nr_events)) ||
	    (err = edit->hook(edit->state, part)))
		return err;
	header_copy_features(output, part);
	return copy_events(output, part, 0, part->nr_events);
}

/* Runs the hook on the events from `first` to before `end`, and keeps only their names. */
must_check static struct error *rename_events(struct header_edit *edit, size_t first, size_t end)
{
	auto_header struct header part = header_like(edit->input);
	struct error *err;

	if ((err = copy_events(&part, edit->input, first, end)) ||
	    (err = edit->hook(edit->state, &part)))
		return err;
	for (size_t i = first; i < end; i++) {
		free(edit->output.events[i]->name);
		edit->output.events[i]->name = part.events[i - first]->name;
		part.events[i - first]->name = NULL;
	}
	header_drop_feature(&edit->output, FEATURE_EVENT_DESC);
	return NULL;
}

struct error *header_edit_init(struct header_edit *edit, struct header *input, header_hook *hook,
			       void *state)
{
	auto_header struct header part = header_like(input);
	struct error *err;

	*edit = (struct header_edit){ input, header_like(input), hook, state };
	header_copy_features(&part, input);
	if (!(err = add_part(edit, &part)))
		event_desc_update(&edit->output);
	return err;
}

void header_edit_release(struct header_edit *edit)
{
	header_release(&edit->output);
	buffer_release(&edit->waiting);
}

bool header_edit_claims(const struct header_edit *edit, const struct record *rec)
{
	return rec->in_header || pipe_header_named_event(edit->input, rec);
}

must_check static struct error *take_name(struct header_edit *edit, size_t index,
					  struct buffer *out)
{
	struct error *err = rename_events(edit, index, index + 1);

	if (!err)
		pipe_header_put_name(edit->output.events[index], index == 0, out);
	return err;
}

must_check static struct error *take_event_desc(struct header_edit *edit, struct buffer *out)
{
	struct header *output = &edit->output;
	struct error *err;

	event_desc_read(edit->input);
	if ((err = rename_events(edit, 0, output->nr_events)))
		return err;
	event_desc_update(output);
	if (output->features[FEATURE_EVENT_DESC])
		pipe_header_put_feature(FEATURE_EVENT_DESC, output->features[FEATURE_EVENT_DESC],
					out);
	return NULL;
}

/* Puts the records that replace `rec`. */
must_check static struct error *edit_record(struct header_edit *edit, const struct record *rec,
					    struct buffer *out)
{
	const struct event *named = pipe_header_named_event(edit->input, rec);
	auto_header struct header part = header_like(edit->input);
	struct error *err;

	if (named)
		return take_name(edit, named->index, out);
	/* The reader has added an ATTR's event to the input's header, where add_part() finds it. */
	if (rec->type != RECORD_ATTR && (err = pipe_header_absorb(&part, rec)))
		return err;
	if (part.features[FEATURE_EVENT_DESC])
		return take_event_desc(edit, out);
	if (!(err = add_part(edit, &part)))
		pipe_header_put_records(&part, out);
	return err;
}

must_check static struct error *edit_and_write(struct header_edit *edit, const struct record *rec,
					       struct writer *writer)
{
	auto_buffer struct buffer out = { .swap = rec->swap };
	struct error *err = edit_record(edit, rec, &out);

	for (size_t at = 0; writer && at < out.size;) {
		struct record edited = record_at(out.data + at, out.swap);

		edited.size += record_payload_size(&edited);
		edited.in_header = rec->in_header;
		writer_pass(writer, &edited);
		writer_settle(writer);
		at += edited.size;
	}
	return err;
}

struct error *header_edit_stop_waiting(struct header_edit *edit, struct writer *writer)
{
	struct error *err = NULL;

	edit->waits_for_arch = false;
	for (size_t at = 0; !err && at < edit->waiting.size;) {
		struct record rec = record_at(edit->waiting.data + at, edit->input->swap);

		rec.size += record_payload_size(&rec);
		rec.in_header = true;
		err = edit_and_write(edit, &rec, writer);
		at += rec.size;
	}
	edit->waiting.size = 0;
	return err;
}

struct error *header_edit_take(struct header_edit *edit, const struct record *rec,
			       struct writer *writer)
{
	struct error *err;

	if (edit->waits_for_arch && rec->in_header && !edit->input->features[FEATURE_ARCH] &&
	    edit->waiting.size + rec->size <= MAX_WAITING_SIZE) {
		buffer_put(&edit->waiting, rec->data, rec->size);
		return NULL;
	}
	err = header_edit_stop_waiting(edit, writer);
	return err ? err : edit_and_write(edit, rec, writer);
}
