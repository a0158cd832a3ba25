#include "machine/machines.h"

void machines_init(struct machines *machines)
{
	machines->table = NULL;
	machines->host = machines_findnew(machines, HOST_MACHINE);
}

static void machine_free(struct machine *machine)
{
	machine_release(machine);
	free(machine);
}

void machines_release(struct machines *machines)
{
	HASH_RELEASE(machines->table, machine_free);
}

struct machine *machines_find(const struct machines *machines, pid_t pid)
{
	struct machine *machine;

	HASH_FIND_INT(machines->table, &pid, machine);
	return machine;
}

struct machine *machines_findnew(struct machines *machines, pid_t pid)
{
	if (likely(machines->table && machines->table->pid == pid))
		return machines->table;
	return HASH_FINDNEW(machines->table, pid, &pid, sizeof(pid));
}
