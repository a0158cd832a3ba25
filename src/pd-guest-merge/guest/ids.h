/*
 * A guest's ids in the merged capture. Readers learn a record's guest and vCPU
 * from its id alone, so each id of the guest's gets a new one, and more are made
 * up for the records whose own id is missing or does not tell the vCPU.
 */
#pragma once

#include "base/hash.h"
#include "format/header/header.h"

#define MAX_GUEST_IDS MIB

struct guest_id {
	struct guest_id_key {
		u64 own; /* in the guest's capture; or 0, with the rest saying what it is for */
		u32 event;
		s32 vcpu;
	} key;
	u32 event;
	s32 vcpu;
	u64 id; /* given by whoever makes the merged header */
	UT_hash_handle hh;
};

/* All zero is empty. */
struct guest_ids {
	struct guest_id *table;
	const struct guest_id **firsts; /* of each event; NULL while it has none */
	size_t nr_events;
};

void guest_ids_release(struct guest_ids *ids);

/* Takes in the events that the header has gained, and what an ID_INDEX says of their CPUs. */
must_check struct error *guest_ids_note(struct guest_ids *ids, const struct header *header,
					const struct record *rec);

/* The id for a kernel record that has been noted. */
const struct guest_id *guest_ids_find(const struct guest_ids *ids, const struct record *rec);

/* After the last record: sees to it that every event has an id. */
must_check struct error *guest_ids_seal(struct guest_ids *ids, const struct header *header);
