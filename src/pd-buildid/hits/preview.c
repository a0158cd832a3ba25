#include "preview.h"

#define CHANGES_MEMORY MIB

void preview_init(struct preview *preview, unmap_hook *before_unmap)
{
	*preview = (struct preview){ .before_unmap = before_unmap };
	order_init(&preview->changes, CHANGES_MEMORY);
	preview->changes.may_grow = true;
}

/* The copies' mappings do not really end here, so the hook is not told. */
static void drop_machines(struct preview *preview)
{
	for (struct machine *machine = preview->machines.table; machine; machine = machine->hh.next)
		machine->before_unmap = NULL;
	machines_release(&preview->machines);
}

void preview_release(struct preview *preview)
{
	drop_machines(preview);
	order_release(&preview->changes);
}

/* Threads are not copied, so a copied process ends with its first thread. */
static void copy_machine(struct preview *preview, const struct machine *real)
{
	struct machine *copy = machines_findnew(&preview->machines, real->pid);

	for (struct process *process = real->processes; process; process = process->hh.next) {
		machine_apply(copy, &(struct change){ .kind = CHANGE_EXEC, .pid = process->pid });
		machine_find(copy, process->pid)->maps = maps_share(process->maps);
	}
	copy->priv = real->priv;
	copy->before_unmap = preview->before_unmap;
}

struct error *preview_advance(struct preview *preview, const struct machines *real, u64 time)
{
	struct order_item item;
	struct error *err;

	for (const struct machine *machine = real->table; machine; machine = machine->hh.next)
		if (!machines_find(&preview->machines, machine->pid))
			copy_machine(preview, machine);
	while (!(err = order_pop(&preview->changes, time, &item)) && item.bytes.data) {
		const struct change *change = (const void *)item.bytes.data;

		machine_apply(machines_findnew(&preview->machines, change->machine), change);
	}
	preview->time = time;
	return err;
}

struct error *preview_note_horizon(struct preview *preview, u64 time)
{
	struct order_item item;
	struct error *err;

	if (time < preview->time)
		return NULL;
	drop_machines(preview);
	while (!(err = order_pop(&preview->changes, time, &item)) && item.bytes.data)
		continue;
	return err;
}
