#include "event_constants.h"

#include "base/alloc.h"
#include "describe.h"

enum event_type {
	TYPE_HARDWARE,
	TYPE_SOFTWARE,
	TYPE_TRACEPOINT,
	TYPE_HW_CACHE,
};

static const char *const types[] = { "HARDWARE", "SOFTWARE", "TRACEPOINT",
				     "HW_CACHE", "RAW",	     "BREAKPOINT" };
static const char *const hardware[] = { "CPU_CYCLES",
					"INSTRUCTIONS",
					"CACHE_REFERENCES",
					"CACHE_MISSES",
					"BRANCH_INSTRUCTIONS",
					"BRANCH_MISSES",
					"BUS_CYCLES",
					"STALLED_CYCLES_FRONTEND",
					"STALLED_CYCLES_BACKEND",
					"REF_CPU_CYCLES" };
static const char *const software[] = {
	"CPU_CLOCK",	    "TASK_CLOCK",      "PAGE_FAULTS",	  "CONTEXT_SWITCHES",
	"CPU_MIGRATIONS",   "PAGE_FAULTS_MIN", "PAGE_FAULTS_MAJ", "ALIGNMENT_FAULTS",
	"EMULATION_FAULTS", "DUMMY",	       "BPF_OUTPUT",	  "CGROUP_SWITCHES"
};
static const char *const caches[] = { "L1D", "L1I", "LL", "DTLB", "ITLB", "BPU", "NODE" };
static const char *const operations[] = { "READ", "WRITE", "PREFETCH" };
static const char *const results[] = { "ACCESS", "MISS" };

static char *prefixed(const char *prefix, const char *name)
{
	return name ? xasprintf("%s%s", prefix, name) : NULL;
}

char *event_type_constant(u32 type)
{
	return prefixed("PERF_TYPE_", NAME_OR(types, type, NULL));
}

static char *cache_constant(u64 config)
{
	const char *cache = NAME_OR(caches, (u8)config, NULL);
	const char *operation = NAME_OR(operations, (u8)(config >> 8), NULL);
	const char *result = NAME_OR(results, (u8)(config >> 16), NULL);

	if (!cache || !operation || !result)
		return NULL;
	return xasprintf("PERF_COUNT_HW_CACHE_RESULT_%s | PERF_COUNT_HW_CACHE_OP_%s | "
			 "PERF_COUNT_HW_CACHE_%s",
			 result, operation, cache);
}

/* The upper half of a hardware event's config says which kind of core counts it. */
char *event_config_constant(u32 type, u64 config)
{
	if (type == TYPE_HARDWARE)
		return prefixed("PERF_COUNT_HW_", NAME_OR(hardware, (u32)config, NULL));
	if (type == TYPE_SOFTWARE)
		return prefixed("PERF_COUNT_SW_", NAME_OR(software, config, NULL));
	return type == TYPE_HW_CACHE ? cache_constant(config) : NULL;
}
