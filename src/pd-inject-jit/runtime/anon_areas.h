/*
 * When a code area grows, the kernel announces all of it again, and to a reader
 * that hides every function in it. Those are injected again afterwards, which
 * for a runtime that grows in small steps would cost the square of its size.
 * So once a process has repeated enough, its records lose the part at either
 * end that the reader already knows to be anonymous code.
 */
#pragma once

#include "machine/maps.h"

/* One process's mappings, in order of arrival. All zero is empty. */
struct anonymous_areas {
	struct maps *known;
	u64 repeated_bytes;
};

void anonymous_release(struct anonymous_areas *areas);

bool anonymous_has_code(const struct anonymous_areas *areas, u64 address);

/* Notes any mapping of the process. Returns true if it shortened `mapping`. */
bool anonymous_trim(struct anonymous_areas *areas, struct mapping *mapping, bool is_executable);
