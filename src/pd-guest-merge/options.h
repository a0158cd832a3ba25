/* What the command line asks for. */
#pragma once

#include "pd-guest-merge/clock/timebase.h"

/* As many as KVM can be built for. */
#define MAX_VCPUS 4096

struct guest_request {
	char *path;
	pid_t pid;
	struct timebase timebase;
};

struct vcpu_request {
	pid_t pid, tid;
	s32 number;
};

struct request {
	struct guest_request *guests;
	size_t nr_guests;
	struct vcpu_request *vcpus;
	size_t nr_vcpus;
	bool sideband_only;
};

void request_release(struct request *request);

/* The setters of --guest-data and --vcpu, whose target is a request. */
must_check struct error *request_add_guest(void *target, const char *value);
must_check struct error *request_add_vcpu(void *target, const char *value);

/* Do the options agree with each other? `host` is the value of -i, or NULL. */
must_check struct error *request_check(const struct request *request, const char *host);
