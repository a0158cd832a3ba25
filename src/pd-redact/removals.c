#include "removals.h"

#include "base/diag.h"
#include "base/hash.h"
#include "base/text.h"

/* Past this many kinds, unknown parts are counted together. */
#define MAX_UNKNOWN_KINDS 256

struct unknown_part {
	u64 count;
	UT_hash_handle hh;
	char what[];
};

static const struct {
	const char *key;  /* Its name in the report. */
	const char *text; /* What -v calls it. */
} kinds[NR_REMOVALS] = {
	[REMOVED_STACK_COPIES] = { "stack_copies", "copies of the stack" },
	[REMOVED_REGISTERS] = { "registers", "copies of the registers" },
	[REMOVED_RAW_DATA] = { "raw_data", "raw data of samples" },
	[REMOVED_AUX_DATA] = { "aux_data", "pieces of a hardware trace" },
	[REMOVED_AUX_SETUP] = { "aux_setup", "descriptions of a hardware trace" },
	[REMOVED_DATA_ADDRESSES] = { "data_addresses", "addresses of data" },
	[REMOVED_DATA_MAPPINGS] = { "data_mappings", "mappings of data" },
	[REMOVED_KERNEL_TEXT] = { "kernel_text", "patches to the kernel's code" },
	[REMOVED_BPF_DETAILS] = { "bpf_details", "details of BPF programs" },
	[REMOVED_COMMAND_LINES] = { "command_lines", "command lines" },
	[REMOVED_CLOCKS] = { "clocks", "readings of the machine's clocks" },
	[REMOVED_MEMORY_LAYOUT] = { "memory_layout", "layouts of the machine's memory" },
	[REMOVED_CONFIG_WORDS] = { "config_words", "extra settings of events" },
	[REMOVED_TRACING_DATA] = { "tracing_data", "descriptions of tracepoints" },
	[REMOVED_UNKNOWN] = { "unknown", "parts whose contents are unknown" },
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

	for (enum removal kind = REMOVED_NOTHING + 1; kind < NR_REMOVALS; kind++) {
		report_count(report, kinds[kind].key, counts[kind]);
		if (counts[kind])
			diag_verbose("removed %s: %" PRIu64, kinds[kind].text, counts[kind]);
	}
	if (counts[REMOVED_STACK_COPIES])
		diag_unresolved("stack copies",
				"the callers of %" PRIu64 " sample%s were lost with them; "
				"to keep the callers, put pd-unwind before pd-redact",
				counts[REMOVED_STACK_COPIES], plural(counts[REMOVED_STACK_COPIES]));
	else if (counts[REMOVED_REGISTERS] && arch && !strcmp(arch, "aarch64"))
		diag_unresolved(
			"registers",
			"%" PRIu64 " sample%s lost the link register, which has a leaf "
			"function's caller; record with --call-graph dwarf, and use pd-unwind",
			counts[REMOVED_REGISTERS], plural(counts[REMOVED_REGISTERS]));
	if (counts[REMOVED_AUX_DATA])
		diag_unresolved("AUX data",
				"a hardware trace in %" PRIu64 " piece%s was left out, as it holds "
				"addresses; perf inject --itrace --strip turns it into samples",
				counts[REMOVED_AUX_DATA], plural(counts[REMOVED_AUX_DATA]));
	for (const struct unknown_part *part = removals->unknown; part; part = part->hh.next)
		diag_unresolved(part->what, "%" PRIu64 " left out, as their contents are unknown",
				part->count);
}
