#include "selection.h"

#include <stdio.h>

#include "base/alloc.h"
#include "format/event_name.h"

static const char *skip_prefix(const char *text, const char *prefix)
{
	return strncasecmp(text, prefix, strlen(prefix)) ? text : text + strlen(prefix);
}

static bool parse_type(const char *word, u32 *type)
{
	const char *name = skip_prefix(skip_prefix(word, "PERF_RECORD_"), "HEADER_");
	char *end;

	for (*type = 0; *type < NR_RECORD_TYPES; ++*type)
		if (record_type_name(*type) && !strcasecmp(record_type_name(*type), name))
			return true;
	*type = strtoul(word, &end, 10);
	return end > word && !*end;
}

void selection_print_types(void)
{
	const int last_column = 79;
	int column = last_column;

	printf("\nValues of --type:");
	for (u32 type = 0; type < NR_RECORD_TYPES; type++) {
		const char *name = record_type_name(type);

		if (!name)
			continue;
		if (column + (int)strlen(name) >= last_column)
			column = printf("\n ");
		column += printf(" %s", name);
	}
	putchar('\n');
}

struct error *selection_add_types(void *target, const char *list)
{
	struct selection *selection = target;
	auto_free char *copy = xstrdup(list);
	const size_t before = selection->nr_types;
	u32 type;

	for (char *rest = copy, *word; (word = strtok_r(rest, ", ", &rest));) {
		if (!parse_type(word, &type))
			return error_new(ERROR_USAGE,
					 "'%s' is not a record type, such as SAMPLE or MMAP2; "
					 "--help lists them all",
					 word);
		ARRAY_APPEND(selection->types, selection->nr_types, type);
	}
	return selection->nr_types > before ? NULL : error_new(ERROR_USAGE, "the list is empty");
}

void selection_release(struct selection *selection)
{
	free(selection->types);
	free(selection->matches);
}

bool selection_has_type(const struct selection *selection, u32 type)
{
	for (size_t i = 0; i < selection->nr_types; i++)
		if (selection->types[i] == type)
			return true;
	return !selection->nr_types;
}

bool selection_has_event(struct selection *selection, const struct header *header,
			 const struct event *event)
{
	if (!selection->event || !event)
		return !selection->event;
	/* A pipe's events are matched when their first sample comes, as they have names by then. */
	if (event->index >= selection->nr_matched) {
		free(selection->matches);
		selection->nr_matched = header->nr_events;
		selection->matches = xzalloc(header->nr_events * sizeof(bool));
		events_match(header, selection->event, selection->matches);
	}
	return selection->matches[event->index];
}

struct error *selection_check_event(const struct selection *selection, const struct header *header)
{
	auto_free bool *matches = xzalloc(header->nr_events * sizeof(bool));
	auto_buffer struct buffer names = { 0 };

	if (!selection->event || !header->nr_events ||
	    events_match(header, selection->event, matches))
		return NULL;
	for (size_t i = 0; i < header->nr_events; i++)
		buffer_printf(&names, "%s%s", i ? ", " : "", event_name(header, header->events[i]));
	return error_new(ERROR_USAGE, "--event: there is no %s; the capture has %.*s",
			 selection->event, (int)names.size, names.data);
}
