/*
 * Decides whether this machine recorded the capture in this boot. Only then are /proc and the
 * clocks evidence about it. A capture has no boot id, so the answer is yes until a fact disagrees.
 */
#pragma once

#include <sys/stat.h>

#include "format/header/header.h"
#include "host/procfs.h"

/* We assume that the clocks have not moved apart since a record younger than this was made. */
#define FRESH_NS (60 * NSEC_PER_SEC)

/* /proc gives a process's start time only in whole clock ticks. */
#define START_SLACK_NS (10 * NSEC_PER_MSEC)

struct host {
	const struct header *header;
	const char *mismatch;
	bool header_checked;

	bool has_offset;
	s64 offset; /* The capture's clock minus CLOCK_MONOTONIC. */
	s64 offset_expires;
};

void host_init(struct host *host, const struct header *header, const struct stat *input);

/* Compares a kernel mapping with the running kernel, whose address changes with each boot. */
void host_observe(struct host *host, const struct record *rec, const struct mmap *mmap);

/* Returns the reason why a record of this time cannot be from this boot, or NULL. */
const char *host_mismatch(struct host *host, u64 time);

clockid_t host_capture_clock(const struct host *host);

/*
 * Gets the capture's clock minus the machine's CLOCK_MONOTONIC, which no time namespace shifts.
 * Returns false if that cannot be measured.
 */
bool host_clock_offset(struct host *host, s64 *offset);

/* Converts a reading of `clock`, in our own time namespace, to the capture's clock. */
s64 host_capture_time(struct host *host, clockid_t clock, s64 reading);
s64 host_capture_now(struct host *host);

/* Returns true if `converted`, a wall time on the capture's clock, is surely at most `time`. */
bool host_is_before(struct host *host, s64 converted, u64 time);

/* Returns true if the process that had `pid` at `time` is still in /proc. */
bool host_find_process(struct host *host, pid_t pid, u64 time, struct proc_status *status);
