#include "event_constants.h"

#include "base/alloc.h"
#include "pd-dump/text/emitter.h"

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
