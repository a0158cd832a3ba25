/*
 * Counts the samples that hit no binary, so that the run can report them. Only a sample's own
 * address counts, since a broken call chain holds addresses that were never code.
 */
#pragma once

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

/* Marks the sampled pages in a range with what was mapped there. Call it before each unmapping. */
void unidentified_mark_pages(struct process_pages *pages, const struct maps *maps, u64 start,
			     u64 end, u64 until);

/*
 * Adds a process's samples to the struct unidentified at `context`, once it has no mappings
 * left.
 */
void unidentified_add_process(void *context, const struct process_pages *pages);

void unidentified_report(const struct unidentified *counts, pid_t machine);
