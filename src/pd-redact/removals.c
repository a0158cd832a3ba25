#include "removals.h"

#include "base/diag.h"
#include "base/hash.h"

/* Past this many kinds, unknown parts are counted together. */
#define MAX_UNKNOWN_KINDS 256

struct unknown_part {
	u64 count;
	UT_hash_handle hh;
	char what[];
};

static const char *const report_keys[NR_REMOVALS] = {
	[REMOVED_STACK_COPIES] = "stack_copies",
	[REMOVED_REGISTERS] = "registers",
	[REMOVED_RAW_DATA] = "raw_data",
	[REMOVED_AUX_DATA] = "aux_data",
	[REMOVED_AUX_SETUP] = "aux_setup",
	[REMOVED_DATA_ADDRESSES] = "data_addresses",
	[REMOVED_DATA_MAPPINGS] = "data_mappings",
	[REMOVED_KERNEL_TEXT] = "kernel_text",
	[REMOVED_BPF_DETAILS] = "bpf_details",
	[REMOVED_COMMAND_LINES] = "command_lines",
	[REMOVED_CLOCKS] = "clocks",
	[REMOVED_MEMORY_LAYOUT] = "memory_layout",
	[REMOVED_CONFIG_WORDS] = "config_words",
	[REMOVED_TRACING_DATA] = "tracing_data",
	[REMOVED_UNKNOWN] = "unknown",
};

void removals_release(struct removals *removals)
{
	HASH_RELEASE(removals->unknown, free);
}

void removals_add_unknown(struct removals *removals, const char *format, ...)
{
	auto_free char *text = FORMAT_VARARGS(format);
	const char *what = HASH_COUNT(removals->unknown) < MAX_UNKNOWN_KINDS ? text : "other parts";

	HASH_FINDNEW(removals->unknown, what, what, strlen(what))->count++;
	removals->counts[REMOVED_UNKNOWN]++;
}

void removals_report(const struct removals *removals, const struct header *input,
		     struct report *report)
{
	const char *arch = header_string(input, FEATURE_ARCH);
	const u64 *counts = removals->counts;

	for (enum removal kind = REMOVED_NOTHING + 1; kind < NR_REMOVALS; kind++)
		report_count(report, report_keys[kind], counts[kind]);
	if (counts[REMOVED_STACK_COPIES])
		diag_unresolved("stack copies",
				"%" PRIu64 " samples lost their callers with them; "
				"to keep the callers, put pd-unwind before pd-redact",
				counts[REMOVED_STACK_COPIES]);
	else if (counts[REMOVED_REGISTERS] && arch && !strcmp(arch, "aarch64"))
		diag_unresolved(
			"registers",
			"%" PRIu64 " samples lost the link register, which has a leaf "
			"function's caller; record with --call-graph dwarf, and use pd-unwind",
			counts[REMOVED_REGISTERS]);
	if (counts[REMOVED_AUX_DATA])
		diag_unresolved("AUX data",
				"%" PRIu64
				" pieces of a hardware trace were left out, as they hold "
				"addresses; perf inject --itrace --strip turns them into samples",
				counts[REMOVED_AUX_DATA]);
	for (const struct unknown_part *part = removals->unknown; part; part = part->hh.next)
		diag_unresolved(part->what, "%" PRIu64 " left out, as their contents are unknown",
				part->count);
}
