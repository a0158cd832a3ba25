/* Finds the functions and inlined calls of one DWARF unit by address. */
#pragma once

#include <elfutils/libdw.h>

#include "base/types.h"

#define NO_CALL UINT32_MAX

/* A DW_TAG_inlined_subroutine, or a DW_TAG_subprogram that has code. */
struct inlined_call {
	void *die;  /* The entry's address, for dwarf_die_addr_die(). */
	u32 caller; /* The index of the call that this was inlined into, or NO_CALL. */
};

struct inlined_calls {
	struct inlined_call *calls;
	struct call_range *ranges;
	size_t nr_calls, nr_ranges;
};

/* Reads all of the unit's entries in one pass. `table` must be zeroed. */
void inlined_calls_read(struct inlined_calls *table, Dwarf *dwarf, Dwarf_Die *unit);
void inlined_calls_release(struct inlined_calls *table);

/* Returns the innermost call that has code at `address`, or NULL. */
const struct inlined_call *inlined_calls_find(const struct inlined_calls *table, u64 address);
