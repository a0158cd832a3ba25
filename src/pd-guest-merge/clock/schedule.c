#include "schedule.h"

#include <ctype.h>

#include "base/diag.h"
#include "base/hash.h"
#include "base/text.h"
#include "format/records/task.h"
#include "format/sample.h"

#define SIGHTINGS_MEMORY MIB

struct vcpu_thread {
	pid_t tid;
	struct vm *vm; /* NULL if it only has a vCPU's name */
	s32 number;
	UT_hash_handle hh;
};

struct sighting {
	const struct vcpu_thread *thread;
	s32 cpu;	       /* or -1 */
	enum vcpu_state state; /* VCPU_UNSEEN for a sample, which says only where */
};

struct vm *schedule_find_vm(const struct schedule *schedule, pid_t pid)
{
	for (size_t i = 0; i < schedule->nr_vms; i++)
		if (schedule->vms[i].pid == pid)
			return &schedule->vms[i];
	return NULL;
}

static struct vcpu_thread *find_thread(const struct schedule *schedule, pid_t tid)
{
	struct vcpu_thread *thread;

	HASH_FIND_INT(schedule->threads, &tid, thread);
	return thread;
}

static void add_thread(struct schedule *schedule, struct vm *vm, s32 number, pid_t tid)
{
	struct vcpu_thread *thread = xzalloc(sizeof(*thread));

	*thread = (struct vcpu_thread){ tid, vm, number };
	HASH_ADD_INT(schedule->threads, tid, thread);
}

static void add_vcpu(struct schedule *schedule, struct vm *vm, s32 number, struct vcpu vcpu)
{
	while (vm->nr_vcpus <= (size_t)number)
		ARRAY_APPEND(vm->vcpus, vm->nr_vcpus, (struct vcpu){ 0 });
	vm->vcpus[number] = vcpu;
	vm->nr_named++;
	vm->nr_in_state[VCPU_UNSEEN]++;
	add_thread(schedule, vm, number, vcpu.tid);
}

void schedule_init(struct schedule *schedule, const struct request *request)
{
	*schedule = (struct schedule){ .first_time = END_OF_TIME };
	order_init(&schedule->sightings, SIGHTINGS_MEMORY);
	for (size_t i = 0; i < request->nr_guests; i++) {
		const struct guest_request *guest = &request->guests[i];
		struct vm vm = { guest->pid, .keeps_pauses = !guest->timebase.source };

		ARRAY_APPEND(schedule->vms, schedule->nr_vms, vm);
	}
	for (size_t i = 0; i < request->nr_vcpus; i++) {
		const struct vcpu_request *given = &request->vcpus[i];

		add_vcpu(schedule, schedule_find_vm(schedule, given->pid), given->number,
			 (struct vcpu){ given->tid, .is_given = true });
	}
}

static void vcpu_rewind(struct vcpu *vcpu)
{
	heap_release(&vcpu->pauses);
	*vcpu = (struct vcpu){ vcpu->tid, vcpu->is_given };
}

void schedule_rewind(struct schedule *schedule)
{
	for (struct vm *vm = schedule->vms; vm < schedule->vms + schedule->nr_vms; vm++) {
		for (size_t i = 0; i < vm->nr_vcpus; i++)
			vcpu_rewind(&vm->vcpus[i]);
		vcpu_rewind(&vm->any);
		memset(vm->nr_in_state, 0, sizeof(vm->nr_in_state));
		vm->nr_in_state[VCPU_UNSEEN] = vm->nr_named;
		vm->keeps_pauses = false;
	}
}

void schedule_release(struct schedule *schedule)
{
	schedule_rewind(schedule);
	for (size_t i = 0; i < schedule->nr_vms; i++)
		free(schedule->vms[i].vcpus);
	free(schedule->vms);
	HASH_RELEASE(schedule->threads, free);
	order_release(&schedule->sightings);
}

const struct vcpu *vm_vcpu(const struct vm *vm, s32 number)
{
	if (number == UNKNOWN_VCPU)
		return &vm->any;
	return (size_t)number < vm->nr_vcpus && vm->vcpus[number].tid ? &vm->vcpus[number] : NULL;
}

static s32 vcpu_by_name(const char *name)
{
	static const char *const prefixes[] = {
		"CPU ",	    /* QEMU, as in "CPU 0/KVM" */
		"fc_vcpu ", /* Firecracker */
		"fc_vcpu",  /* its early releases */
		"vcpu",	    /* Cloud Hypervisor */
	};

	for (size_t i = 0; i < ARRAY_SIZE(prefixes); i++) {
		unsigned long number;
		char *end;

		if (!starts_with(name, prefixes[i]) || !isdigit((u8)name[strlen(prefixes[i])]))
			continue;
		number = strtoul(name + strlen(prefixes[i]), &end, 10);
		if ((!*end || *end == '/') && number < MAX_VCPUS)
			return (s32)number;
	}
	return UNKNOWN_VCPU;
}

static void note_other_vm(struct schedule *schedule, pid_t pid)
{
	for (size_t i = 0; i < ARRAY_SIZE(schedule->other_vms); i++) {
		if (!schedule->other_vms[i] || schedule->other_vms[i] == pid) {
			schedule->other_vms[i] = pid;
			return;
		}
	}
}

/*
 * A thread that takes the name during the recording is a vCPU plugged in anew. One
 * that had it from the start may just have been created by the real one.
 */
static void add_namesake(struct schedule *schedule, struct vm *vm, s32 number, pid_t tid, u64 time)
{
	const struct vcpu *vcpu = &vm->vcpus[number];

	add_thread(schedule, time && !vcpu->is_given ? vm : NULL, number, tid);
	if (!time && !vcpu->is_given) {
		auto_free char *what = xasprintf("vCPU %d of guest %d", number, vm->pid);

		diag_unresolved(what,
				"threads %d and %d both have its name; "
				"the first is taken, unless --vcpu says otherwise",
				vcpu->tid, tid);
	}
}

struct origin schedule_note_name(struct schedule *schedule, const struct header *host,
				 const struct record *rec)
{
	struct task task;
	auto_error struct error *err = task_decode(rec, &task);
	s32 number = err ? UNKNOWN_VCPU : vcpu_by_name(task.comm);
	struct vm *vm;

	if (number == UNKNOWN_VCPU || task.tid <= 0 || header_origin(host, rec).machine ||
	    find_thread(schedule, task.tid))
		return (struct origin){ 0 };
	vm = schedule_find_vm(schedule, task.pid);
	if (vm && !vm_vcpu(vm, number)) {
		add_vcpu(schedule, vm, number, (struct vcpu){ task.tid });
		return (struct origin){ vm->pid, number };
	}
	if (vm)
		add_namesake(schedule, vm, number, task.tid, rec->time);
	else
		note_other_vm(schedule, task.pid);
	return (struct origin){ 0 };
}

struct error *schedule_note(struct schedule *schedule, const struct header *host,
			    const struct record *rec)
{
	const bool is_switch = record_is_switch(rec);
	struct sighting sighting = { 0 };
	const struct vcpu *vcpu;
	const struct vm *vm;
	struct sample_id id;

	/* The host's capture may hold guests from an earlier merge. */
	if (!rec->time || (host->has_guests && header_origin(host, rec).machine))
		return NULL;
	schedule->first_time = MIN(schedule->first_time, rec->time);
	schedule->last_time = MAX(schedule->last_time, rec->time);
	schedule->has_switches |= is_switch;
	if (!is_switch && rec->type != RECORD_SAMPLE)
		return NULL;

	id = sample_id_decode(rec);
	sighting.thread = find_thread(schedule, id.tid);
	vm = sighting.thread ? sighting.thread->vm : NULL;
	vcpu = vm ? &vm->vcpus[sighting.thread->number] : NULL;
	if (!vcpu || (id.pid != vm->pid && !vcpu->is_given))
		return NULL;
	/* Once its switches are seen, its samples add nothing. */
	if (!is_switch && vcpu->state != VCPU_UNSEEN)
		return NULL;
	sighting.cpu = id.cpu;
	if (is_switch)
		sighting.state = rec->misc & MISC_SWITCH_OUT ? VCPU_PAUSED : VCPU_RUNNING;
	return order_push(&schedule->sightings, rec->time, &sighting, sizeof(sighting));
}

static void set_state(const struct vm *vm, struct vcpu *vcpu, enum vcpu_state state, u64 time)
{
	if (vcpu->state == state)
		return;
	if (vcpu->state == VCPU_PAUSED && vm->keeps_pauses) {
		heap_push(&vcpu->pauses, (struct moment){ time - vcpu->since, vcpu->since }, NULL);
		if (vcpu->pauses.count > MAX_PAUSES)
			heap_pop(&vcpu->pauses);
	}
	vcpu->state = state;
	vcpu->since = time;
}

static void apply(const struct schedule *schedule, const struct sighting *sighting, u64 time)
{
	struct vm *vm = sighting->thread->vm;
	struct vcpu *vcpu = &vm->vcpus[sighting->thread->number];
	size_t *count = vm->nr_in_state;

	if (sighting->cpu >= 0)
		vcpu->cpu = sighting->cpu;
	if (sighting->state == VCPU_UNSEEN)
		return;
	count[vcpu->state]--;
	count[sighting->state]++;

	/* What first comes onto a CPU was off one until then. */
	if (vcpu->state == VCPU_UNSEEN && sighting->state == VCPU_RUNNING)
		set_state(vm, vcpu, VCPU_PAUSED, schedule->first_time);
	set_state(vm, vcpu, sighting->state, time);
	if (count[VCPU_RUNNING])
		set_state(vm, &vm->any, VCPU_RUNNING, time);
	else
		set_state(vm, &vm->any, count[VCPU_UNSEEN] ? VCPU_UNSEEN : VCPU_PAUSED, time);
}

struct error *schedule_advance(struct schedule *schedule, u64 time)
{
	struct order_item item;
	struct error *err;

	while (!(err = order_pop(&schedule->sightings, time, &item)) && item.bytes.data)
		apply(schedule, (const void *)item.bytes.data, item.time);
	return err;
}

struct error *schedule_finish(struct schedule *schedule)
{
	struct error *err = schedule_advance(schedule, END_OF_TIME);

	for (struct vm *vm = schedule->vms; vm < schedule->vms + schedule->nr_vms; vm++) {
		for (size_t i = 0; i < vm->nr_vcpus; i++)
			set_state(vm, &vm->vcpus[i], VCPU_UNSEEN, schedule->last_time);
		set_state(vm, &vm->any, VCPU_UNSEEN, schedule->last_time);
	}
	return err;
}
