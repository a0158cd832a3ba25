/*
 * The samples of perf record --off-cpu (tools/perf/util/bpf_off_cpu.c). A sample's period is the
 * time in nanoseconds for which its thread was blocked.
 *
 * perf sums up the waits of each stack, and writes the sums when the recording has ended. Those
 * samples have made-up times, and may belong to processes that exited long before. From 6.15 on,
 * a long wait is sampled when it ends, and both kinds of sample keep their real fields in RAW.
 */
#pragma once

#include "format/event.h"

/* The made-up times count up from this time, which is 584 years after the boot. */
#define OFF_CPU_TIMESTAMP (UINT64_MAX << 32)

static inline bool time_is_made_up(u64 time)
{
	return time >= OFF_CPU_TIMESTAMP;
}

/* The off-CPU event has this type, as has any other event that a BPF program writes. */
bool event_is_bpf_output(const struct event *event);

/* Recognizes the event by its type and its name, as perf does. */
bool event_is_off_cpu(const struct event *event);

/* The spans point into the record. */
struct off_cpu_sample {
	pid_t pid, tid;
	u64 ip, period;
	struct span callchain, cgroup;
};

/* Decodes the RAW field of a sample whose event has_off_cpu_raw. Returns false if it is short. */
bool off_cpu_decode(const struct record *rec, struct off_cpu_sample *sample);
