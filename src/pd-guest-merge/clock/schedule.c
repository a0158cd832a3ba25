#include "schedule.h"

#include <ctype.h>

#include "base/diag.h"
#include "base/hash.h"
#include "base/text.h"
#include "format/records/task.h"
#include "format/sample.h"

#define UPDATES_MEMORY MIB

struct vcpu_thread {
	pid_t tid;
	struct vm *vm; /* The machine, or NULL if the thread only shares a vCPU's name. */
	s32 number;
	UT_hash_handle hh;
};

struct vcpu_update {
	const struct vcpu_thread *thread;
	s32 cpu;	       /* The host CPU, or -1 if it was not recorded. */
	enum vcpu_state state; /* The new state, or VCPU_UNSEEN for a sample. */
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

void schedule_init(struct schedule *schedule, const struct guest_merge_options *opts)
{
	*schedule = (struct schedule){ .first_time = END_OF_TIME };
	order_init(&schedule->updates, UPDATES_MEMORY);
	for (size_t i = 0; i < opts->nr_guests; i++) {
		const struct guest_option *guest = &opts->guests[i];
		struct vm vm = { guest->pid, .keeps_pauses = !guest->timebase.source };

		ARRAY_APPEND(schedule->vms, schedule->nr_vms, vm);
	}
	for (size_t i = 0; i < opts->nr_vcpus; i++) {
		const struct vcpu_option *given = &opts->vcpus[i];

		add_vcpu(schedule, schedule_find_vm(schedule, given->pid), given->number,
			 (struct vcpu){ given->tid, .is_given = true });
	}
}

static void vcpu_rewind(struct vcpu *vcpu)
{
	free(vcpu->pauses.list);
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
	order_release(&schedule->updates);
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
		"fc_vcpu",  /* Early releases of Firecracker */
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
 * Adds a second thread with a vCPU's name. A thread that takes the name during the recording is
 * a hot-plugged vCPU. A thread that had it from the start may only have inherited the name.
 */
static void add_second_thread(struct schedule *schedule, struct vm *vm, s32 number, pid_t tid,
			      u64 time)
{
	const struct vcpu *vcpu = &vm->vcpus[number];

	add_thread(schedule, time && !vcpu->is_given ? vm : NULL, number, tid);
	if (!time && !vcpu->is_given) {
		auto_free char *what = xasprintf("vCPU %d of guest %d", number, vm->pid);

		diag_unresolved(what,
				"threads %d and %d both have its name, and the first was taken; "
				"if that is wrong, name the other with --vcpu",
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
		add_second_thread(schedule, vm, number, task.tid, rec->time);
	else
		note_other_vm(schedule, task.pid);
	return (struct origin){ 0 };
}

struct error *schedule_note(struct schedule *schedule, const struct header *host,
			    const struct record *rec)
{
	const bool is_switch = record_is_switch(rec);
	struct vcpu_update update = { 0 };
	const struct vcpu *vcpu;
	const struct vm *vm;
	struct sample_id id;

	/* Skip the records of guests that an earlier merge put in the host's capture. */
	if (!rec->time || time_is_made_up(rec->time) ||
	    (host->has_guests && header_origin(host, rec).machine))
		return NULL;
	schedule->first_time = MIN(schedule->first_time, rec->time);
	schedule->last_time = MAX(schedule->last_time, rec->time);
	schedule->has_switches |= is_switch;
	if (!is_switch && rec->type != RECORD_SAMPLE)
		return NULL;

	id = sample_id_decode(rec);
	update.thread = find_thread(schedule, id.tid);
	vm = update.thread ? update.thread->vm : NULL;
	vcpu = vm ? &vm->vcpus[update.thread->number] : NULL;
	if (!vcpu || (id.pid != vm->pid && !vcpu->is_given))
		return NULL;
	/* Once a vCPU's context switches are seen, its samples add nothing. */
	if (!is_switch && vcpu->state != VCPU_UNSEEN)
		return NULL;
	update.cpu = id.cpu;
	if (is_switch)
		update.state = rec->misc & MISC_SWITCH_OUT ? VCPU_PAUSED : VCPU_RUNNING;
	return order_push(&schedule->updates, rec->time, &update, sizeof(update));
}

static int compare_longest_first(const void *left, const void *right)
{
	const struct pause *a = left, *b = right;

	return a->length != b->length ? COMPARE(b->length, a->length) : COMPARE(b->start, a->start);
}

static void keep_longest(struct pauses *pauses)
{
	if (pauses->count <= MAX_PAUSES)
		return;
	qsort(pauses->list, pauses->count, sizeof(*pauses->list), compare_longest_first);
	pauses->count = MAX_PAUSES;
	pauses->min_length = pauses->list[MAX_PAUSES - 1].length;
}

static void set_state(const struct vm *vm, struct vcpu *vcpu, enum vcpu_state state, u64 time)
{
	const struct pause pause = { vcpu->since, time - vcpu->since };
	struct pauses *pauses = &vcpu->pauses;

	if (vcpu->state == state)
		return;
	if (vcpu->state == VCPU_PAUSED && vm->keeps_pauses && pause.length >= pauses->min_length) {
		ARRAY_APPEND(pauses->list, pauses->count, pause);
		if (pauses->count == 2 * MAX_PAUSES)
			keep_longest(pauses);
	}
	vcpu->state = state;
	vcpu->since = time;
}

static void apply(const struct schedule *schedule, const struct vcpu_update *update, u64 time)
{
	struct vm *vm = update->thread->vm;
	struct vcpu *vcpu = &vm->vcpus[update->thread->number];
	size_t *count = vm->nr_in_state;

	if (update->cpu >= 0)
		vcpu->cpu = update->cpu;
	if (update->state == VCPU_UNSEEN)
		return;
	count[vcpu->state]--;
	count[update->state]++;

	/* If the first switch of a thread is onto a CPU, the thread was paused until then. */
	if (vcpu->state == VCPU_UNSEEN && update->state == VCPU_RUNNING)
		set_state(vm, vcpu, VCPU_PAUSED, schedule->first_time);
	set_state(vm, vcpu, update->state, time);
	if (count[VCPU_RUNNING])
		set_state(vm, &vm->any, VCPU_RUNNING, time);
	else
		set_state(vm, &vm->any, count[VCPU_UNSEEN] ? VCPU_UNSEEN : VCPU_PAUSED, time);
}

struct error *schedule_advance(struct schedule *schedule, u64 time)
{
	struct order_item item;
	struct error *err;

	while (!(err = order_pop(&schedule->updates, time, &item)) && item.bytes.data)
		apply(schedule, (const void *)item.bytes.data, item.time);
	return err;
}

static void vcpu_finish(const struct vm *vm, struct vcpu *vcpu, u64 time)
{
	set_state(vm, vcpu, VCPU_UNSEEN, time);
	keep_longest(&vcpu->pauses);
}

struct error *schedule_finish(struct schedule *schedule)
{
	struct error *err = schedule_advance(schedule, END_OF_TIME);

	for (struct vm *vm = schedule->vms; vm < schedule->vms + schedule->nr_vms; vm++) {
		for (size_t i = 0; i < vm->nr_vcpus; i++)
			vcpu_finish(vm, &vm->vcpus[i], schedule->last_time);
		vcpu_finish(vm, &vm->any, schedule->last_time);
	}
	return err;
}
