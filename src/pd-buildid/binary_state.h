/* What pd-buildid keeps in the `priv` of a binary. */
#pragma once

#include "buildid/binary.h"

struct binary_state {
	bool is_hit;

	/* The cache writer's thread owns these fields until cache_writer_finish(). */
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
