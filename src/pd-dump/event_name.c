#include "event_name.h"

#include "base/alloc.h"
#include "format/callchain.h"

enum event_type {
	TYPE_HARDWARE,
	TYPE_SOFTWARE,
	TYPE_TRACEPOINT,
	TYPE_HW_CACHE,
};

static char *copy_word(const char *prefix, const char *words, u64 index)
{
	const struct span word = nth_word(words, index);

	return word.size ? xasprintf("%s%.*s", prefix, (int)word.size, word.data) : NULL;
}

char *event_type_constant(u32 type)
{
	return copy_word("PERF_TYPE_", "HARDWARE SOFTWARE TRACEPOINT HW_CACHE RAW BREAKPOINT",
			 type);
}

static char *cache_constant(u64 config)
{
	auto_free char *cache =
		copy_word("PERF_COUNT_HW_CACHE_", "L1D L1I LL DTLB ITLB BPU NODE", (u8)config);
	auto_free char *operation =
		copy_word("PERF_COUNT_HW_CACHE_OP_", "READ WRITE PREFETCH", (u8)(config >> 8));
	auto_free char *result =
		copy_word("PERF_COUNT_HW_CACHE_RESULT_", "ACCESS MISS", (u8)(config >> 16));

	return cache && operation && result ? xasprintf("%s | %s | %s", result, operation, cache) :
					      NULL;
}

/* The upper half of a hardware event's config says which kind of core counts it. */
char *event_config_constant(u32 type, u64 config)
{
	if (type == TYPE_HARDWARE)
		return copy_word(
			"PERF_COUNT_HW_",
			"CPU_CYCLES INSTRUCTIONS CACHE_REFERENCES CACHE_MISSES BRANCH_INSTRUCTIONS "
			"BRANCH_MISSES BUS_CYCLES STALLED_CYCLES_FRONTEND STALLED_CYCLES_BACKEND "
			"REF_CPU_CYCLES",
			(u32)config);
	if (type == TYPE_SOFTWARE)
		return copy_word(
			"PERF_COUNT_SW_",
			"CPU_CLOCK TASK_CLOCK PAGE_FAULTS CONTEXT_SWITCHES CPU_MIGRATIONS "
			"PAGE_FAULTS_MIN PAGE_FAULTS_MAJ ALIGNMENT_FAULTS EMULATION_FAULTS DUMMY "
			"BPF_OUTPUT CGROUP_SWITCHES",
			config);
	return type == TYPE_HW_CACHE ? cache_constant(config) : NULL;
}

static char *make_up_name(struct tracepoints *tracepoints, const struct event *event)
{
	const u32 type = load_u32(event->attr.data + ATTR_TYPE, event->attr.swap);
	const u64 config = attr_get(&event->attr, ATTR_CONFIG);
	char *name = NULL;

	if (type == TYPE_HARDWARE)
		name = copy_word(
			"",
			"cycles instructions cache-references cache-misses branches branch-misses "
			"bus-cycles stalled-cycles-frontend stalled-cycles-backend ref-cycles",
			config);
	else if (type == TYPE_SOFTWARE)
		name = copy_word(
			"",
			"cpu-clock task-clock page-faults context-switches cpu-migrations "
			"minor-faults major-faults alignment-faults emulation-faults dummy "
			"bpf-output cgroup-switches",
			config);
	else if (type == TYPE_TRACEPOINT)
		name = tracepoint_name(tracepoints, event);
	return name ? name : xasprintf("%u/config=%#" PRIx64 "/", type, config);
}

const char *event_name(struct event_names *names, const struct event *event)
{
	if (likely(event->name && *event->name))
		return event->name;
	while (names->count <= event->index)
		ARRAY_APPEND(names->made_up, names->count, NULL);
	if (!names->made_up[event->index])
		names->made_up[event->index] = make_up_name(names->tracepoints, event);
	return names->made_up[event->index];
}

void event_names_release(struct event_names *names)
{
	for (size_t i = 0; i < names->count; i++)
		free(names->made_up[i]);
	free(names->made_up);
}

static size_t base_length(const char *name)
{
	const char *colon = strrchr(name, ':'), *slash = strchr(name, '/');

	/* In "cpu-clock/period=1000/u", and not in "cpu_core/cycles/", the terms are modifiers. */
	if (slash && slash[1 + strcspn(slash + 1, "=/")] == '=')
		return slash - name;
	return colon && !colon[1 + strspn(colon + 1, "ukhIGHpPSDWebRX")] ? (size_t)(colon - name) :
									   strlen(name);
}

bool event_names_are_alike(const char *a, const char *b)
{
	return base_length(a) == base_length(b) && !strncmp(a, b, base_length(a));
}
