/* The machines of a capture: the host, and the KVM guests that its records mention. */
#pragma once

#include "machine/machine.h"

struct machines {
	struct machine *host;
	struct machine *table; /* The host and then the guests, linked by `hh.next`. */
};

void machines_init(struct machines *machines);
void machines_release(struct machines *machines);

/* Returns the machine with this pid, or NULL. */
struct machine *machines_find(const struct machines *machines, pid_t pid);

/* Returns the machine with this pid, and adds it if it is new. */
struct machine *machines_findnew(struct machines *machines, pid_t pid);

/* Returns the machine in which the record's addresses lie. */
static inline struct machine *machines_for_record(struct machines *machines,
						  const struct header *header,
						  const struct record *rec)
{
	return likely(!record_is_from_guest(rec)) ?
		       machines->host :
		       machines_findnew(machines, header_machine(header, rec));
}
