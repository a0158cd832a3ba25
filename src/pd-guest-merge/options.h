/* pd-guest-merge's own options. */
#pragma once

#include "pd-guest-merge/clock/timebase.h"

/* This is the most vCPUs that KVM can be built to support. */
#define MAX_VCPUS 4096

struct guest_option {
	char *path;
	pid_t pid;
	struct timebase timebase;
};

struct vcpu_option {
	pid_t pid, tid;
	s32 number;
};

struct guest_merge_options {
	struct guest_option *guests;
	size_t nr_guests;
	struct vcpu_option *vcpus;
	size_t nr_vcpus;
	bool sideband_only;
};

void guest_merge_options_release(struct guest_merge_options *opts);

/* These functions parse --guest-data and --vcpu into a struct guest_merge_options. */
must_check struct error *option_add_guest(void *target, const char *value);
must_check struct error *option_add_vcpu(void *target, const char *value);

/* Refuses options that contradict each other. `host` is the value of -i, or NULL. */
must_check struct error *guest_merge_options_check(const struct guest_merge_options *opts,
						   const char *host);
