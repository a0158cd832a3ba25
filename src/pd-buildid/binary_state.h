/* What pd-buildid keeps in the `priv` of a binary. */
#pragma once

#include <stdatomic.h>

#include "buildid/binary.h"

struct binary_state {
	bool is_hit;
	u64 queued_until; /* A change that maps it may be queued until the horizon is past this. */

	/* The cache writer owns the fields below while it has jobs for the binary. */
	atomic_uint nr_jobs;
	bool is_cached, has_debug_file, has_symbols;
	char *copy_problem;
	const char *download_problem;
};

static inline struct binary_state *binary_state(struct binary *binary)
{
	if (!binary->priv)
		binary->priv = xzalloc(sizeof(struct binary_state));
	return binary->priv;
}

static inline bool binary_is_hit(const struct binary *binary)
{
	const struct binary_state *state = binary->priv;

	return state && state->is_hit;
}
