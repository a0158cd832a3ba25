/*
 * V8's built-in functions lie inside its binary, which V8 maps a second time, nearer to its
 * JIT code, and runs there. No viewer and no unwinder copes with an image inside a binary, or
 * with a binary at two addresses. So the functions are placed over the second copy.
 */
#pragma once

#include "machine/machine.h"

/* What has been found out about one dump's runtime. */
struct binary_copy {
	bool was_sought;
	u64 distance; /* The copy's address minus the original's, or 0 if there is no copy. */
};

/* Returns the distance to the second copy of the file that `original` maps at `address`, or 0. */
u64 distance_to_copy(struct binary_copy *copy, const struct process *process,
		     const struct mapping *original, u64 address);
