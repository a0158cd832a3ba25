/*
 * Moves each mapping of code to a place that the keyed hash chooses, and each address with the
 * mapping that holds it. Records must be applied in order of time. docs/code.md has the scheme.
 */
#pragma once

#include "machine/machines.h"
#include "nameless.h"
#include "stand_ins.h"

#define ADDRESS_CACHE_BITS 12

/* A tag says how an address is looked up: by these flags, a pid, and the mappings' generation. */
enum address_flags {
	ADDRESS_IN_KERNEL = 1 << 0,
	ADDRESS_IS_CALLER = 1 << 1,
};

struct moved_address {
	u64 original, tag;
	u64 moved;
	struct code_place *place;
};

struct addresses {
	struct stand_ins *stand_ins;
	const struct header *header;

	/*
	 * The mappings at their original addresses. Here, a mapping's pgoff holds its new start.
	 * Its object is a `struct code_place`, or NULL if it holds no code.
	 */
	struct machines machines;
	struct code_places places;

	/* The address space that addresses_enter() has chosen. */
	const struct machine *machine;
	pid_t pid;
	u64 tag; /* It is 0 once the mappings have changed. */

	u32 generation;
	struct moved_address *cache;
};

void addresses_init(struct addresses *addresses, struct stand_ins *stand_ins,
		    const struct header *header);
void addresses_release(struct addresses *addresses);

/* Applies an MMAP or MMAP2. `moved` gets the record's new fields, or no path if it maps data. */
must_check struct error *addresses_map(struct addresses *addresses, const struct record *rec,
				       struct mmap *moved);

/* Applies a KSYMBOL, and returns its new address. */
u64 addresses_map_ksymbol(struct addresses *addresses, const struct record *rec);

/* Applies a FORK, COMM or EXIT. */
must_check struct error *addresses_apply_task(struct addresses *addresses,
					      const struct record *rec);

void addresses_switch(struct addresses *addresses, const struct record *rec, pid_t pid);

/* Makes the addresses of process `pid`, in the machine of `rec`, the ones that are moved. */
static inline void addresses_enter(struct addresses *addresses, const struct record *rec, pid_t pid)
{
	if (unlikely(pid != addresses->pid || !addresses->tag || record_is_from_guest(rec) ||
		     addresses->machine != addresses->machines.host))
		addresses_switch(addresses, rec, pid);
}

void addresses_look_up(struct addresses *addresses, struct moved_address *entry);

/* The result is valid until the next call. */
static inline const struct moved_address *addresses_move(struct addresses *addresses, u64 address,
							 u64 tag)
{
	struct moved_address *entry =
		&addresses->cache[hash_slot(address + tag, ADDRESS_CACHE_BITS)];

	if (unlikely(entry->original != address || entry->tag != tag)) {
		entry->original = address;
		entry->tag = tag;
		addresses_look_up(addresses, entry);
	}
	return entry;
}

/* Returns the tag of an address in the record's own cpumode. */
static inline u64 addresses_tag(const struct addresses *addresses, const struct record *rec)
{
	return addresses->tag | (cpumode_is_kernel(record_cpumode(rec)) ? ADDRESS_IN_KERNEL : 0);
}

/* Stores the moved call chain at `out`. `tag` is for any frames before the first marker. */
static force_inline void addresses_move_chain(struct addresses *addresses, const struct record *rec,
					      u64 tag, struct span chain, u8 *restrict out,
					      bool swap)
{
	for (size_t at = 0; at < chain.size; at += sizeof(u64)) {
		u64 word = load_u64(chain.data + at, swap);

		if (likely(word < CONTEXT_LOWEST)) {
			word = addresses_move(addresses, word, tag)->moved;
			tag |= ADDRESS_IS_CALLER;
		} else if (word == CONTEXT_USER || word == CONTEXT_GUEST_USER) {
			tag = addresses->tag;
		} else if (word == CONTEXT_KERNEL || word == CONTEXT_GUEST_KERNEL) {
			tag = addresses->tag | ADDRESS_IN_KERNEL;
		} else if (word == CONTEXT_USER_DEFERRED && chain.size - at == DEFERRED_TAIL_SIZE &&
			   attr_flag(&rec->event->attr, ATTR_DEFER_CALLCHAIN)) {
			/* The cookie is no address, and must match that of another record. */
			memcpy(out + at, chain.data + at, DEFERRED_TAIL_SIZE);
			return;
		}
		store_u64(out + at, word, swap);
	}
}
