#include "find_process.h"

/* Code from after an exit or an exec would name another program's samples. */
static const struct process *process_of(const struct machine *machine, pid_t pid, u64 known_at)
{
	const struct process *process = machine_find(machine, pid);

	return process && process->since <= known_at ? process : NULL;
}

/* An heir whose inner pid /proc did not give is known by being the only one. */
static struct runtime *find_heir(const struct machine *machine, struct dump *dump, pid_t inner_pid)
{
	struct runtime *unknown = NULL;
	size_t nr_unknown = 0;

	for (size_t i = 0; i < dump->nr_heirs; i++) {
		struct runtime *heir = dump->heirs[i];

		if (!process_of(machine, heir->ns.pid, heir->since))
			continue;
		if (heir->ns.inner_pid == inner_pid)
			return heir;
		if (!heir->ns.inner_pid) {
			unknown = heir;
			nr_unknown++;
		}
	}
	if (nr_unknown != 1) {
		dump->nr_strangers += nr_unknown > 1;
		return NULL;
	}
	unknown->ns.inner_pid = inner_pid;
	return unknown;
}

/* A dump is untrusted, and may name no process but those that inherited it. */
static const struct process *find_descendant(const struct machine *machine, const struct dump *dump,
					     pid_t pid)
{
	const struct process *process = machine_find(machine, pid);
	const struct mapping *marker =
		process ? maps_find(process->maps, dump->marker.address) : NULL;

	if (marker && marker->kind == MAPPING_JIT_MARKER && marker->since == dump->marker.time)
		return process;
	for (size_t i = 0; i < dump->nr_heirs; i++)
		if (dump->heirs[i]->ns.pid == pid)
			return process_of(machine, pid, dump->heirs[i]->since);
	return NULL;
}

const struct process *find_owner(const struct machine *machine, struct dump *dump,
				 struct change *change)
{
	const struct marker *marker = &dump->marker;
	const struct nsinfo *ns = &marker->runtime->ns;
	const bool is_named = change->pid == marker->named_pid || change->pid == dump->header.pid;
	const bool in_namespace =
		ns->pid != (dump->is_inherited ? ns->inner_pid : marker->named_pid);
	const struct process *process;
	const struct runtime *heir;

	if (dump->is_inherited) {
		/* What its parent compiled after the fork is not there. */
		bool is_there = is_named ? ns->started && (s64)change->time <=
								  ns->started + START_SLACK_NS :
					   change->pid == ns->inner_pid;

		process = is_there ? process_of(machine, ns->pid, marker->time) : NULL;
	} else if (is_named) {
		process = process_of(machine, ns->pid, marker->time);
	} else if (!in_namespace) {
		process = find_descendant(machine, dump, change->pid);
	} else {
		heir = find_heir(machine, dump, change->pid);
		process = heir ? machine_find(machine, heir->ns.pid) : NULL;
	}

	if (process && (in_namespace || dump->is_inherited || change->tid <= 0))
		change->tid = process->pid;
	if (process)
		change->pid = process->pid;
	return process;
}
