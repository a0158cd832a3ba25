#include "find_process.h"

/* Returns the process that had `pid` at `known_at`, or NULL if it has since exited or exec'd. */
static const struct process *process_of(const struct machine *machine, pid_t pid, u64 known_at)
{
	const struct process *process = machine_find(machine, pid);

	return process && process->since <= known_at ? process : NULL;
}

/* Finds a forked child by namespace pid. If exactly one child's is unknown, uses that child. */
static struct runtime *find_child(const struct machine *machine, struct jitdump *dump,
				  pid_t inner_pid, bool *is_ambiguous)
{
	struct runtime *unknown = NULL;
	size_t nr_unknown = 0;

	for (size_t i = 0; i < dump->nr_children; i++) {
		struct runtime *child = dump->children[i];

		if (!process_of(machine, child->ns.pid, child->since))
			continue;
		if (child->ns.inner_pid == inner_pid)
			return child;
		if (!child->ns.inner_pid) {
			unknown = child;
			nr_unknown++;
		}
	}
	if (nr_unknown != 1) {
		*is_ambiguous = nr_unknown > 1;
		return NULL;
	}
	unknown->ns.inner_pid = inner_pid;
	return unknown;
}

/* A dump is untrusted, and may name no process but those that inherited it. */
static const struct process *find_descendant(const struct machine *machine,
					     const struct jitdump *dump, pid_t pid)
{
	const struct process *process = machine_find(machine, pid);
	const struct mapping *marker =
		process ? maps_find(process->maps, dump->marker.address) : NULL;

	if (marker && marker->kind == MAPPING_JIT_MARKER && marker->since == dump->marker.time)
		return process;
	for (size_t i = 0; i < dump->nr_children; i++)
		if (dump->children[i]->ns.pid == pid)
			return process_of(machine, pid, dump->children[i]->since);
	return NULL;
}

const struct process *find_process(const struct machine *machine, struct jitdump *dump,
				   struct change *change, bool *is_ambiguous)
{
	const struct jit_marker *marker = &dump->marker;
	const struct nsinfo *ns = &marker->runtime->ns;
	const bool is_named = change->pid == marker->named_pid || change->pid == dump->header.pid;
	const bool in_namespace =
		ns->pid != (dump->marker.is_inherited ? ns->inner_pid : marker->named_pid);
	const struct process *process;
	const struct runtime *child;

	if (dump->marker.is_inherited) {
		/* A child does not have the code that its parent compiled after the fork. */
		bool is_in_child = is_named ? ns->started && (s64)change->time <=
								     ns->started + START_SLACK_NS :
					      change->pid == ns->inner_pid;

		process = is_in_child ? process_of(machine, ns->pid, marker->time) : NULL;
	} else if (is_named) {
		process = process_of(machine, ns->pid, marker->time);
	} else if (!in_namespace) {
		process = find_descendant(machine, dump, change->pid);
	} else {
		child = find_child(machine, dump, change->pid, is_ambiguous);
		process = child ? machine_find(machine, child->ns.pid) : NULL;
	}

	if (process && (in_namespace || dump->marker.is_inherited || change->tid <= 0))
		change->tid = process->pid;
	if (process)
		change->pid = process->pid;
	return process;
}
