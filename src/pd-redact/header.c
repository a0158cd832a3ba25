/* Rewrites the attrs, the events' names and the features. */
#include "names.h"
#include "redactor.h"

#define KNOWN_READ_FORMAT (2 * READ_LOST - 1)
#define KNOWN_BRANCH_TYPES (2 * BRANCH_COUNTERS - 1)

/* These features are left out whole. */
static const enum removal removed_features[NR_KNOWN_FEATURES] = {
	[FEATURE_CMDLINE] = REMOVED_COMMAND_LINES,
	[FEATURE_CLOCK_DATA] = REMOVED_CLOCKS,
	[FEATURE_TOTAL_MEM] = REMOVED_MEMORY_LAYOUT,
	[FEATURE_NUMA_TOPOLOGY] = REMOVED_MEMORY_LAYOUT,
	[FEATURE_MEM_TOPOLOGY] = REMOVED_MEMORY_LAYOUT,
	[FEATURE_AUXTRACE] = REMOVED_AUX_SETUP,
	[FEATURE_BPF_PROG_INFO] = REMOVED_BPF_DETAILS,
	[FEATURE_BPF_BTF] = REMOVED_BPF_DETAILS,
};

/* Appends what is safe of `bytes`. Returns false if they do not follow the layout. */
static bool rewrite(struct redactor *r, const struct header *header, const char *owner,
		    const struct field *layout, struct cursor bytes, struct buffer *out)
{
	struct field_context context = { r, owner };
	struct fields fields;
	const bool ok = fields_parse(&fields, layout, bytes, header, NULL) &&
			fields_put(&fields, &(struct field_editor){ redact_field, &context }, out);

	buffer_release(&context.new_text);
	return ok;
}

static void clear_attr_field(struct buffer *attr, size_t field, size_t size)
{
	if (attr->size >= field + size)
		memset(attr->data + field, 0, size);
}

/*
 * Returns true if samples.c writes a new RAW field for the event. Any BPF output may be off-CPU
 * samples, since only its name tells, and a pipe gives the name after the attr.
 */
static bool needs_raw_field(const struct event *event)
{
	return event_is_tracepoint(event) || event_is_bpf_output(event);
}

must_check static struct error *redact_attr(struct redactor *r, const struct header *header,
					    struct event *event)
{
	struct buffer *attr = &event->attr;
	const struct cursor declared =
		cursor_over(attr->data, attr_declared_size(attr->data, attr->swap), attr->swap);
	auto_buffer struct buffer safe = { .swap = attr->swap };
	const u64 safe_fields = SAFE_SAMPLE_FIELDS | (needs_raw_field(event) ? SAMPLE_RAW : 0);

	/* An unknown field would move the later ones, so that an address could pass for a count. */
	if ((event->read_format & ~(u64)KNOWN_READ_FORMAT) ||
	    ((event->sample_type & SAMPLE_BRANCH_STACK) &&
	     (event->branch_sample_type & ~(u64)KNOWN_BRANCH_TYPES)))
		return error_new(ERROR_INPUT,
				 "an event's counters or branches have fields that this "
				 "version does not know, so it cannot be redacted");
	rewrite(r, header, "an attr", attr_layout, declared, &safe);
	buffer_put_zeros(&safe, attr->size - safe.size);
	attr->size = 0;
	buffer_put(attr, safe.data, safe.size);
	store_u64(attr->data + ATTR_SAMPLE_TYPE, event->sample_type & safe_fields, attr->swap);
	clear_attr_field(attr, ATTR_REGS_USER, sizeof(u64));
	clear_attr_field(attr, ATTR_STACK_USER, sizeof(u32));
	clear_attr_field(attr, ATTR_REGS_INTR, sizeof(u64));
	return NULL;
}

static void redact_event_types(struct redactor *r, struct header *part)
{
	struct buffer safe = { .swap = part->swap };

	for (size_t at = 0; part->event_types.size - at >= EVENT_TYPE_SIZE; at += EVENT_TYPE_SIZE) {
		rewrite(r, part, "EVENT_TYPE", record_layout(RECORD_EVENT_TYPE),
			cursor_over(part->event_types.data + at, EVENT_TYPE_SIZE, part->swap),
			&safe);
		/* A longer name has been cut to fit, and needs its NUL. */
		safe.size--;
		buffer_put_zeros(&safe, 1);
	}
	buffer_release(&part->event_types);
	part->event_types = safe;
}

static void redact_feature(struct redactor *r, struct header *part, unsigned int id)
{
	auto_buffer struct buffer safe = { .swap = part->swap };

	if (!feature_layout(id)) {
		removals_add_unknown(&r->removals, "feature %u", id);
	} else if (removed_features[id]) {
		r->removals.counts[removed_features[id]]++;
	} else if (id == FEATURE_TRACING_DATA) {
		redact_tracing_data(r, part->features[id]);
		return;
	} else if (rewrite(r, r->input ? r->input : part, feature_name(id), feature_layout(id),
			   header_cursor(part, id), &safe)) {
		buffer_put(header_reset_feature(part, id), safe.data, safe.size);
		return;
	} else {
		removals_add_unknown(&r->removals, "malformed feature %s", feature_name(id));
	}
	header_drop_feature(part, id);
}

struct error *redact_header(struct redactor *r, struct header *part)
{
	struct error *err;

	for (size_t i = 0; i < part->nr_events; i++) {
		struct event *event = part->events[i];
		auto_free char *name = event->name;

		event->name = name ? name_replace(&r->stand_ins, KIND_EVENT_NAME, name) : NULL;
		if ((err = redact_attr(r, part, event)))
			return err;
	}
	redact_event_types(r, part);
	for (unsigned int id = 0; id < NR_FEATURES; id++)
		if (part->features[id])
			redact_feature(r, part, id);
	return NULL;
}
