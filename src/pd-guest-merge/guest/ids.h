/*
 * Renumbers a guest's event ids for the merged capture. Readers learn a record's guest and vCPU
 * from its id alone, so every id of the guest gets a new one. Extra ids are made for records
 * whose own id is missing or does not identify the vCPU.
 */
#pragma once

#include "base/hash.h"
#include "format/relabel.h"

#define MAX_GUEST_IDS MIB

struct guest_id {
	struct guest_id_key {
		u64 own;   /* The id in the guest's capture, or 0 for an extra id. */
		u32 event; /* An extra id's event index, or else 0. */
		s32 vcpu;  /* An extra id's vCPU, or else 0. */
	} key;
	u32 event;
	s32 vcpu;
	u64 id; /* The id in the merged capture. */
	UT_hash_handle hh;
};

/* A zeroed struct is an empty table. */
struct guest_ids {
	struct guest_id *table;
	const struct guest_id **first_ids; /* Each event's first id, or NULL while it has none. */
	size_t nr_events;
};

void guest_ids_release(struct guest_ids *ids);

/* Adds the ids of the header's new events and of `rec`, and notes the vCPUs in an ID_INDEX. */
must_check struct error *guest_ids_note(struct guest_ids *ids, const struct header *header,
					const struct record *rec);

/* Returns the id of a kernel record that was given to guest_ids_note(). */
const struct guest_id *guest_ids_find(const struct guest_ids *ids, const struct record *rec);

/* Gives an id to every event that has none. Call this after the last record. */
must_check struct error *guest_ids_seal(struct guest_ids *ids, const struct header *header);

/* Numbers the ids from `*last_id` + 1 upwards, and notes each change in `relabeling`. */
void guest_ids_renumber(struct guest_ids *ids, u64 *last_id, struct relabeling *relabeling);
