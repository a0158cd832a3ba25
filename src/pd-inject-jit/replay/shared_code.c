#include "shared_code.h"

void shared_code_release(struct shared_code *shared)
{
	machine_release(&shared->machine);
	free(shared->sharers);
}

void shared_code_apply(struct shared_code *shared, const struct replay_item *item)
{
	struct machine *machine = &shared->machine;
	struct change change = item->change;

	if (!item->is_shared && !machine_find(machine, change.pid) &&
	    !(change.kind == CHANGE_FORK && machine_find(machine, change.parent_pid)))
		return;
	change.mapping.object = item->is_shared ? shared : NULL;
	machine_apply(machine, &change);
}

/* Returns the mapping of shared memory at `address` in `process`, or NULL. */
static const struct mapping *find_shared(const struct process *process, u64 address)
{
	const struct mapping *mapping = process ? maps_find(process->maps, address) : NULL;

	return mapping && mapping->object ? mapping : NULL;
}

/* Tells whether two mappings put the same bytes of the same memory at each address. */
static bool is_same_memory(const struct mapping *a, const struct mapping *b)
{
	return a->start - a->pgoff == b->start - b->pgoff;
}

void shared_code_find_in_dump(struct shared_code *shared, const struct jitdump *dump,
			      const struct process *writer, u64 address)
{
	const struct mapping *written =
		writer ? find_shared(machine_find(&shared->machine, writer->pid), address) : NULL;

	shared->nr_sharers = 0;
	if (!shared->machine.processes || (writer && !written))
		return;
	for (size_t i = 0; i <= dump->nr_children; i++) {
		const struct runtime *runtime = i ? dump->children[i - 1] : dump->marker.runtime;
		const struct process *process = machine_find(&shared->machine, runtime->ns.pid);
		const struct mapping *mapping = find_shared(process, address);

		if (mapping && process->since <= runtime->since &&
		    (!writer || (process->pid != writer->pid && is_same_memory(mapping, written))))
			ARRAY_APPEND(shared->sharers, shared->nr_sharers, process->pid);
	}
}

void shared_code_find(struct shared_code *shared, pid_t pid, u64 address)
{
	const struct mapping *own = find_shared(machine_find(&shared->machine, pid), address);

	shared->nr_sharers = 0;
	for (const struct process *process = shared->machine.processes; own && process;
	     process = process->hh.next) {
		const struct mapping *mapping = find_shared(process, address);

		if (mapping && process->pid != pid && is_same_memory(mapping, own))
			ARRAY_APPEND(shared->sharers, shared->nr_sharers, process->pid);
	}
}
