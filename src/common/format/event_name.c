#include "format/event_name.h"

#include <inttypes.h>
#include <stdio.h>

#include "base/hash.h"
#include "base/text.h"
#include "format/header/tracing_data.h"

#define MODIFIERS "ukhIGHpPSDWebRX"

/* On a hybrid CPU, the upper half of a generic event's config is the type of the PMU. */
#define CONFIG_PMU_SHIFT 32

/* The parts of a hybrid event are looked for among this many earlier events. */
#define MAX_PART_DISTANCE 256

// clang-format off
static const char *const hardware_names[] = {
	"cycles", "instructions", "cache-references", "cache-misses", "branches", "branch-misses",
	"bus-cycles", "stalled-cycles-frontend", "stalled-cycles-backend", "ref-cycles",
};
static const char *const software_names[] = {
	"cpu-clock", "task-clock", "page-faults", "context-switches", "cpu-migrations",
	"minor-faults", "major-faults", "alignment-faults", "emulation-faults", "dummy",
	"bpf-output", "cgroup-switches",
};
// clang-format on

static u32 event_type(const struct event *event)
{
	return load_u32(event->attr.data + ATTR_TYPE, event->attr.swap);
}

static char *name_by_config(const struct event *event)
{
	const u32 type = event_type(event);
	const u64 config = attr_get(&event->attr, ATTR_CONFIG);

	if (type == EVENT_TYPE_HARDWARE && (u32)config < ARRAY_SIZE(hardware_names))
		return xstrdup(hardware_names[(u32)config]);
	if (type == EVENT_TYPE_SOFTWARE && config < ARRAY_SIZE(software_names))
		return xstrdup(software_names[config]);
	return xasprintf("%u/config=%#" PRIx64 "/", type, config);
}

/* A tracepoint's format starts with its name and its id, which is the event's config. */
static void name_by_format(void *context, const char *system, struct span text)
{
	const struct header *header = context;
	auto_free char *start = allocated(strndup((const char *)text.data, MIN(text.size, KIB)));
	char name[256];
	u64 id;

	if (sscanf(start, " name: %255s ID: %" SCNu64, name, &id) != 2)
		return;
	for (size_t i = 0; i < header->nr_events; i++) {
		struct event *event = header->events[i];

		if (!event->default_name && event_is_tracepoint(event) &&
		    attr_get(&event->attr, ATTR_CONFIG) == id)
			event->default_name = xasprintf("%s:%s", system ? system : "ftrace", name);
	}
}

/* All tracepoints are named at once, since reading the formats for each would be quadratic. */
static void name_tracepoints(const struct header *header, const struct buffer *tracing_data)
{
	tracing_data_visit(tracing_data, name_by_format, (void *)header);
	for (size_t i = 0; i < header->nr_events; i++)
		if (!header->events[i]->default_name)
			header->events[i]->default_name = name_by_config(header->events[i]);
}

static const char *default_name(const struct header *header, const struct event *event)
{
	const struct buffer *tracing_data = header->features[FEATURE_TRACING_DATA];

	if (!event->default_name && tracing_data && event_is_tracepoint(event))
		name_tracepoints(header, tracing_data);
	if (!event->default_name)
		header->events[event->index]->default_name = name_by_config(event);
	return event->default_name;
}

const char *event_name(const struct header *header, const struct event *event)
{
	return likely(event->name && *event->name) ? event->name : default_name(header, event);
}

static bool is_modifiers(const char *text)
{
	return !text[strspn(text, MODIFIERS)];
}

size_t event_name_bare_length(const char *name)
{
	const char *colon = strrchr(name, ':'), *slash = strchr(name, '/');
	const char *last_slash = strrchr(name, '/');

	/* The terms of cpu-clock/period=1000/u count as modifiers, unlike cpu_core/cycles/'s. */
	if (slash && slash[1 + strcspn(slash + 1, "=/")] == '=')
		return slash - name;
	if (slash != last_slash && is_modifiers(last_slash + 1))
		return last_slash + 1 - name;
	return colon && is_modifiers(colon + 1) ? (size_t)(colon - name) : strlen(name);
}

bool event_names_are_alike(const char *a, const char *b)
{
	const size_t length = event_name_bare_length(a);

	return length == event_name_bare_length(b) && !strncmp(a, b, length);
}

/* Returns the length of a core's PMU and its slash at the start of `name`, or 0. */
static size_t core_pmu_length(const char *name)
{
	static const char *const pmus[] = {
		"cpu_core/", "cpu_atom/", "cpu_lowpower/", "armv7_", "armv8_", "armv9_", "apple_",
	};
	const char *slash = strchr(name, '/');

	/* A raw code, as in cpu_core/event=0x3c/, may mean something else on another core. */
	if (!slash || slash[1 + strcspn(slash + 1, ",=/")] == '=' || !strchr(slash + 1, '/'))
		return 0;
	for (size_t i = 0; i < ARRAY_SIZE(pmus); i++)
		if (starts_with(name, pmus[i]))
			return slash + 1 - name;
	return 0;
}

char *event_common_name(const struct header *header, const struct event *event)
{
	const char *name = event_name(header, event), *inner = name + core_pmu_length(name);
	const char *end = strrchr(inner, '/'), *terms = strchr(inner, ',');

	if (inner == name)
		return xstrdup(name);
	if (terms && terms < end)
		return xasprintf("%.*s/%s", (int)(terms - inner), inner, terms + 1);
	return xasprintf("%.*s%s%s", (int)(end - inner), inner,
			 end[1] && !strchr(inner, ':') ? ":" : "", end + 1);
}

/* Returns a number that tells the kinds of core apart, or 0 unless the event is on one kind. */
static u64 core_kind(const struct header *header, const struct event *event)
{
	const char *name = event_name(header, event);
	const size_t length = core_pmu_length(name);
	const u32 type = event_type(event);

	if (length)
		return BIT(32) | hash_bytes(name, length);
	return type == EVENT_TYPE_HARDWARE || type == EVENT_TYPE_HW_CACHE ?
		       attr_get(&event->attr, ATTR_CONFIG) >> CONFIG_PMU_SHIFT :
		       0;
}

static pid_t machine_of(const struct header *header, const struct event *event)
{
	return event->nr_ids ? header_id_origin(header, event->ids[0]).machine : 0;
}

/* An event that was asked for twice stays two events: the parts are paired in their order. */
const struct event *event_first_part(const struct header *header, const struct event *event)
{
	const u64 own_kind = core_kind(header, event);
	const struct event *on_first_kind[MAX_PART_DISTANCE];
	auto_free char *name = own_kind ? event_common_name(header, event) : NULL;
	size_t nr_on_first_kind = 0, nr_on_own_kind = 0;
	u64 first_kind = 0;

	for (size_t i = event->index - MIN(event->index, MAX_PART_DISTANCE);
	     own_kind && i < event->index; i++) {
		const struct event *other = header->events[i];
		const u64 kind = core_kind(header, other);
		auto_free char *other_name = kind ? event_common_name(header, other) : NULL;

		if (!kind || strcmp(name, other_name) != 0 ||
		    machine_of(header, other) != machine_of(header, event))
			continue;
		first_kind = first_kind ? first_kind : kind;
		if (kind == first_kind)
			on_first_kind[nr_on_first_kind++] = other;
		nr_on_own_kind += kind == own_kind;
	}
	return nr_on_own_kind < nr_on_first_kind ? on_first_kind[nr_on_own_kind] : event;
}

/* In cpu_core/cycles:P/ or cpu/cycles,period=9/u, the event is cycles, or PMU/cycles/. */
static bool is_event_inside_pmu(const char *name, const char *wanted)
{
	const char *slash = strchr(name, '/');
	const char *end = slash ? slash + 1 + strcspn(slash + 1, ",:/=") : NULL;
	auto_free char *bare = NULL, *with_pmu = NULL;

	if (!end || *end == '=')
		return false;
	bare = xasprintf("%.*s", (int)(end - slash - 1), slash + 1);
	with_pmu = xasprintf("%.*s/", (int)(end - name), name);
	return !strcmp(wanted, bare) || !strcmp(wanted, with_pmu);
}

static bool is_short_name(const struct header *header, const struct event *event,
			  const char *wanted)
{
	const char *name = event_name(header, event);
	const char *rest = starts_with(name, wanted) ? name + strlen(wanted) : NULL;
	auto_free char *common = event_common_name(header, event);

	if (!rest)
		return !strcmp(common, wanted) || is_event_inside_pmu(name, wanted);
	if (*rest == ':' || *rest == '/' || event_names_are_alike(name, wanted))
		return true;
	/* When perf may sample only user space, it adds "u" to a tracepoint without a colon. */
	return is_modifiers(rest) && !strcmp(wanted, default_name(header, event));
}

bool events_match(const struct header *header, const char *wanted, bool *matches)
{
	bool host_has_name = false, guest_has_name = false, found = false;
	char *end;
	const size_t index = strtoul(wanted, &end, 10);

	for (size_t i = 0; i < header->nr_events; i++)
		if (!strcmp(event_name(header, header->events[i]), wanted))
			*(machine_of(header, header->events[i]) ? &guest_has_name :
								  &host_has_name) = true;
	for (size_t i = 0; i < header->nr_events; i++) {
		const struct event *event = header->events[i];
		const char *name = event_name(header, event);
		const bool in_guest = machine_of(header, event);
		bool match = !strcmp(name, wanted) || (end > wanted && !*end && index == i);

		if (!(in_guest ? guest_has_name : host_has_name))
			match |= is_short_name(header, event, wanted);
		/* A guest's event goes with the host's, even if its modifiers differ. */
		if (in_guest && !guest_has_name && host_has_name)
			match |= event_names_are_alike(name, wanted);
		matches[i] |= match;
		found |= match;
	}
	return found;
}
