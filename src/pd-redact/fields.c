/* Decides by a field's kind whether it stays, gets a stand-in or is dropped. */
#include "names.h"
#include "redactor.h"

static enum field_edit replace_number(struct field_value *value, u64 number)
{
	value->number = number;
	return EDIT_REPLACE;
}

static enum field_edit replace_name(struct field_context *context, const struct fields *fields,
				    struct field_value *value)
{
	auto_free char *name =
		allocated(strndup((const char *)value->bytes.data, value->bytes.size));
	auto_free char *stand_in =
		name_replace(&context->redactor->stand_ins, value->field->kind, name);
	struct buffer *text = &context->new_text;

	text->size = 0;
	buffer_put(text, stand_in, strlen(stand_in));
	/* Nothing else pads an entry of the build id table, whose path starts in mid-word. */
	while (value->field->type == TYPE_STRING && !fields->rec &&
	       (text->size + 1) % sizeof(u64) != sizeof(u32))
		buffer_put_zeros(text, 1);
	value->bytes = buffer_span(text);
	return EDIT_REPLACE;
}

/* The bytes after a short build id are padding. Only old tables do not state the size. */
static enum field_edit trim_build_id(const struct fields *fields, struct field_value *value)
{
	const struct field_value *size = fields_get(fields, "build_id_size");

	if (size->field &&
	    (fields->rec || fields_number(fields->parent, "misc") & MISC_BUILD_ID_SIZE))
		value->bytes.size = MIN(value->bytes.size, size->number);
	return EDIT_REPLACE;
}

static u64 moved_address(const struct field_context *context, const struct fields *fields)
{
	if (!fields->parent)
		return context->moved.start;
	return fields->index < context->chain.size / sizeof(u64) ?
		       load_u64(context->chain.data + fields->index * sizeof(u64),
				fields->rest.swap) :
		       0;
}

static bool is_zero(struct span bytes)
{
	return !bytes.size ||
	       (!bytes.data[0] && !memcmp(bytes.data, bytes.data + 1, bytes.size - 1));
}

/* The switch has no default, so that the compiler asks for a decision on each new kind. */
enum field_edit redact_field(void *state, const struct fields *fields, struct field_value *value)
{
	struct field_context *context = state;
	struct redactor *r = context->redactor;

	switch (value->field->kind) {
	case KIND_NESTED:
	case KIND_COUNT:
	case KIND_VARIANT:
	case KIND_NUMBER:
	case KIND_PID:
	case KIND_CPU:
	case KIND_EVENT_ID:
		return EDIT_KEEP;
	case KIND_SYSTEM_TEXT:
		return EDIT_REPLACE; /* The text stays, and its padding is cleared. */
	case KIND_BUILD_ID:
		return trim_build_id(fields, value);

	case KIND_TIME:
		return replace_number(value, redact_time(r, value->number));
	case KIND_OBJECT_ID:
		return replace_number(value, stand_in_for_id(&r->stand_ins, value->number));
	case KIND_ADDRESS:
		return replace_number(value, moved_address(context, fields));
	case KIND_MAPPING_SIZE:
		return replace_number(value, context->moved.size);
	case KIND_PGOFF:
		return replace_number(value, context->moved.pgoff);
	case KIND_RELEASE:
	case KIND_HOST_NAME:
	case KIND_PATH:
	case KIND_THREAD_NAME:
	case KIND_CGROUP_NAME:
	case KIND_SYMBOL_NAME:
	case KIND_EVENT_NAME:
		return replace_name(context, fields, value);

	case KIND_UNKNOWN:
		/* Less than a word is the padding that aligns a record. */
		if (value->bytes.size >= sizeof(u64) && !is_zero(value->bytes))
			removals_add_unknown(&r->removals, "fields at the end of %s",
					     context->owner);
		break;
	case KIND_CONFIG:
		r->removals.counts[REMOVED_CONFIG_WORDS] += !!value->number;
		break;
	case KIND_PADDING:
	case KIND_UID:
	case KIND_WALL_CLOCK:
	case KIND_DATA_ADDRESS:
	case KIND_MEMORY:
	case KIND_FEATURE:
	case KIND_TRACING_DATA:
	case KIND_FREE_TEXT:
	case KIND_ARGUMENT:
		break;
	}
	return EDIT_DROP;
}
