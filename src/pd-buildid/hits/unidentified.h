/*
 * Counts the samples that hit no binary, so that the run can report them. Only a sample's own
 * address counts, since a broken call chain holds addresses that were never code.
 */
#pragma once

#include "buildid/binary.h"
#include "sampled_pages.h"

#define MAX_PIDS_NAMED 3

struct stray_samples {
	u64 nr_samples, nr_processes;
	pid_t pids[MAX_PIDS_NAMED];
};

/* The counts for one machine. A zeroed struct is empty. */
struct unidentified {
	struct stray_samples unmapped, anonymous, in_other_format;
	const struct binary *not_elf; /* One of the files behind `in_other_format`. */
	u64 nr_samples;
	u64 nr_in_kernel; /* The samples in a kernel that has no mapping. */
};

/* Returns the marks for a sampled page of a mapping that is about to go away. */
static inline enum page_marks unidentified_marks(struct process_pages *pages,
						 const struct mapping *mapping, bool has_samples)
{
	const struct binary *binary = mapping->object;

	if (binary && !binary->is_not_elf)
		return HAD_MAPPING | HAD_BINARY;
	if (binary && has_samples)
		pages->not_elf = binary;
	return HAD_MAPPING;
}

/* Notes whether the mappings in a range are a JIT's. Call it before each unmapping. */
void unidentified_look_for_jit(struct process_pages *pages, const struct maps *maps, u64 start,
			       u64 end);

/* Adds a process's samples, once it has no mappings left. */
void unidentified_add_process(struct unidentified *counts, const struct process_pages *pages);

void unidentified_report(const struct unidentified *counts, pid_t machine);
