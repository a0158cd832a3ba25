/* The counts of what was removed, by kind, for the report and the warnings. */
#pragma once

#include "cli/report.h"

enum removal {
	REMOVED_NOTHING,
	REMOVED_STACK_COPIES,
	REMOVED_REGISTERS,
	REMOVED_RAW_DATA,
	REMOVED_AUX_DATA,
	REMOVED_AUX_SETUP,
	REMOVED_DATA_ADDRESSES,
	REMOVED_DATA_MAPPINGS,
	REMOVED_KERNEL_TEXT,
	REMOVED_BPF_DETAILS,
	REMOVED_COMMAND_LINES,
	REMOVED_CLOCKS,
	REMOVED_MEMORY_LAYOUT,
	REMOVED_CONFIG_WORDS,
	REMOVED_TRACING_DATA,
	REMOVED_UNKNOWN,
	NR_REMOVALS,
};

struct removals {
	u64 counts[NR_REMOVALS];
	struct unknown_part *unknown;
};

void removals_release(struct removals *removals);

/* Counts something that no layout describes. The text says what it is. */
void removals_add_unknown(struct removals *removals, const char *format, ...) printf_like(2, 3);

/* Adds the counts to the report, and warns of the removals that make the profile poorer. */
void removals_report(const struct removals *removals, const struct header *input,
		     struct report *report);
