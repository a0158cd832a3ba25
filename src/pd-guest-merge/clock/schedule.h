/* What the host's records say of the guests' vCPUs: their threads, and when and where they ran. */
#pragma once

#include "format/header/header.h"
#include "pd-guest-merge/options.h"
#include "stream/order.h"

#define UNKNOWN_VCPU (-1)

/* A vCPU keeps its longest pauses, and no more than this many. */
#define MAX_PAUSES 32768

enum vcpu_state {
	VCPU_UNSEEN,
	VCPU_RUNNING,
	VCPU_PAUSED,
	NR_VCPU_STATES,
};

struct vcpu {
	pid_t tid; /* 0 if unknown */
	bool is_given;

	enum vcpu_state state;
	u64 since;
	s32 cpu;	    /* of the host, where it was last seen */
	struct heap pauses; /* each one's length as the time, and its start as the serial */
};

struct vm {
	pid_t pid;
	struct vcpu *vcpus; /* by number */
	size_t nr_vcpus;
	size_t nr_named; /* those that have a thread */
	size_t nr_in_state[NR_VCPU_STATES];
	struct vcpu any; /* runs while one of them does */
	bool keeps_pauses;
};

struct schedule {
	struct vm *vms; /* in the order of the request's guests */
	size_t nr_vms;
	struct vcpu_thread *threads;
	pid_t other_vms[8]; /* the first few that were not asked for, or 0 */
	u64 first_time, last_time;
	bool has_switches;
	struct order sightings;
};

void schedule_init(struct schedule *schedule, const struct request *request);
void schedule_release(struct schedule *schedule);

/* NULL if no guest that was asked for has this pid. */
struct vm *schedule_find_vm(const struct schedule *schedule, pid_t pid);

/* For UNKNOWN_VCPU, vm->any. NULL if no thread is known for that vCPU. */
const struct vcpu *vm_vcpu(const struct vm *vm, s32 number);

/* Is shown a COMM. If that gives a vCPU its first thread, says which; otherwise all zero. */
struct origin schedule_note_name(struct schedule *schedule, const struct header *host,
				 const struct record *rec);

/* Is shown the host's records as they come. */
must_check struct error *schedule_note(struct schedule *schedule, const struct header *host,
				       const struct record *rec);

/* Brings the vCPUs to `time`. All records up to then must have been noted. */
must_check struct error *schedule_advance(struct schedule *schedule, u64 time);

/* Advances to the end, and ends the pauses that last till then. */
must_check struct error *schedule_finish(struct schedule *schedule);

/* After that: forgets all but the threads, to be shown the records again. */
void schedule_rewind(struct schedule *schedule);
