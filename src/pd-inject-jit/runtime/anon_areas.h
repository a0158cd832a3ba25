/*
 * When an anonymous code area grows, the kernel reports the whole area again, and in perf that
 * MMAP hides every function in it. Injecting those again is quadratic for a runtime that grows
 * in small steps. So once a process has repeated enough bytes, its MMAPs lose the parts that
 * were already reported.
 */
#pragma once

#include "machine/maps.h"

/* One process's mappings, applied in order of arrival. A zeroed struct is empty. */
struct anon_areas {
	struct maps *seen;
	u64 repeated_bytes;
};

void anon_release(struct anon_areas *areas);

bool anon_has_code(const struct anon_areas *areas, u64 address);

/*
 * Notes any mapping of the process. Returns NULL if it stays whole, and otherwise the parts that
 * replace it, which the caller must release.
 */
struct maps *anon_trim(struct anon_areas *areas, const struct mapping *whole, bool is_executable);
