/* The profile's stacks as lists of names, which is all that folded stacks and flame graphs show. */
#pragma once

#include "pd-profile/profile.h"

struct named_frame {
	const char *name; /* The string is interned. */
	enum code_kind kind;
};

struct named_stack {
	struct named_frame *frames; /* The labels come first, and then the outermost function. */
	size_t depth;
	long double cost[NR_SIDES];
};

/* The stacks are sorted by their names, and no two have the same names. */
struct named_stacks {
	struct named_stack *list;
	size_t count;
};

struct named_stacks named_stacks_of(const struct profile *profile);
void named_stacks_release(struct named_stacks *stacks);

#define auto_named_stacks on_scope_exit(named_stacks_release)

/* Returns the number of outer frames that two stacks share. */
size_t shared_depth(const struct named_stack *a, const struct named_stack *b);
