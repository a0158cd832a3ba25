/* The guests' vCPU threads, and when and where they ran, from the host's records. */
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

/* A time during which a vCPU's thread was switched out. */
struct pause {
	u64 start, length;
};

struct pauses {
	struct pause *list;
	size_t count;
	u64 min_length; /* Shorter pauses cannot be among the MAX_PAUSES longest. */
};

struct vcpu {
	pid_t tid;     /* The vCPU's thread, or 0 if it is unknown. */
	bool is_given; /* The thread was named with --vcpu. */

	enum vcpu_state state;
	u64 since; /* The time at which the state began. */
	s32 cpu;   /* The host CPU on which the thread was last seen. */
	struct pauses pauses;
};

struct vm {
	pid_t pid;
	struct vcpu *vcpus; /* The vCPUs, indexed by their numbers. */
	size_t nr_vcpus;
	size_t nr_named; /* The number of vCPUs whose thread is known. */
	size_t nr_in_state[NR_VCPU_STATES];
	struct vcpu any; /* A stand-in vCPU that runs whenever any real vCPU runs. */
	bool keeps_pauses;
};

struct schedule {
	struct vm *vms; /* The virtual machines, in the order of --guest-data. */
	size_t nr_vms;
	struct vcpu_thread *threads;
	pid_t other_vms[8]; /* The first pids of other virtual machines, then zeros. */
	u64 first_time, last_time;
	bool has_switches;
	struct order updates; /* Each struct vcpu_update that is not yet applied. */
};

void schedule_init(struct schedule *schedule, const struct guest_merge_options *opts);
void schedule_release(struct schedule *schedule);

/* Returns the virtual machine that --guest-data gave this pid, or NULL. */
struct vm *schedule_find_vm(const struct schedule *schedule, pid_t pid);

/* Returns the vCPU, or NULL if its thread is unknown. Returns vm->any for UNKNOWN_VCPU. */
const struct vcpu *vm_vcpu(const struct vm *vm, s32 number);

/* Notes a COMM record. Returns the vCPU whose first thread it names, or else zeros. */
struct origin schedule_note_name(struct schedule *schedule, const struct header *host,
				 const struct record *rec);

/* Notes a host record. The records need not be in order of time. */
must_check struct error *schedule_note(struct schedule *schedule, const struct header *host,
				       const struct record *rec);

/* Updates the vCPUs' states to `time`. All records up to that time must have been noted. */
must_check struct error *schedule_advance(struct schedule *schedule, u64 time);

/* Advances to the end of the host's recording, and ends the pauses that are still open. */
must_check struct error *schedule_finish(struct schedule *schedule);

/* Forgets the vCPUs' states and pauses, so that the host's records can be noted again. */
void schedule_rewind(struct schedule *schedule);
