/*
 * Did this machine, in this boot, record the capture? If so, what /proc and
 * the clocks say now is evidence about it. A capture holds no boot id, so we
 * look for anything that speaks against.
 */
#pragma once

#include <sys/stat.h>

#include "format/header/header.h"
#include "host/procfs.h"

/* For a record this young, the clocks stand to each other as they did when it was made. */
#define FRESH_NS (60 * NSEC_PER_SEC)

/* A process's start time is known to a tick. */
#define START_SLACK_NS (10 * NSEC_PER_MSEC)

struct host {
	const struct header *header;
	const char *mismatch;
	bool header_checked;

	bool has_offset;
	s64 offset; /* the capture's clock minus CLOCK_MONOTONIC */
	s64 offset_expires;
};

/* `input` is the file or pipe that the capture comes from. */
void host_init(struct host *host, const struct header *header, const struct stat *input);

/* Takes evidence from a mapping: the kernel's address changes with each boot. */
void host_observe(struct host *host, const struct record *rec, const struct mmap *mmap);

/* Why a record of this time cannot be from this boot, or NULL. */
const char *host_mismatch(struct host *host, u64 time);

clockid_t host_capture_clock(const struct host *host);

/* The capture's clock minus CLOCK_MONOTONIC, at present. False if it cannot be measured. */
bool host_clock_offset(struct host *host, s64 *offset);

/* A reading of one of our clocks, on the capture's clock. */
s64 host_capture_time(struct host *host, clockid_t clock, s64 reading);
s64 host_capture_now(struct host *host);

/* Is `converted`, which was a time on the wall clock, surely no later than the capture's `time`? */
bool host_is_before(struct host *host, s64 converted, u64 time);

/* True if the process that had `pid` at `time` is still in /proc. */
bool host_find_process(struct host *host, pid_t pid, u64 time, struct proc_status *status);
