/* The rows of the table: what each function costs in each group. */
#pragma once

#include "profile.h"

struct row {
	struct row_key {
		const struct group *group;
		struct function *function;
	} key;
	struct cost self[NR_SIDES];
	u64 total[NR_SIDES];
	bool has_regressed;

	struct weight run_self;		/* The self weight in the run that is being added. */
	const struct stack *last_stack; /* A recursive function counts once for each stack. */
	UT_hash_handle hh;
};

/* Adds the weights that the stacks have on `side`, as one run. */
void rows_add_run(struct profile *profile, const struct stack *stacks, enum side side);

/* Completes the rows once the event is chosen, and sorts them by cost or by growth. */
void rows_finish(struct profile *profile);

static inline long double row_self(const struct profile *profile, const struct row *row,
				   enum side side)
{
	return shown_cost(profile, row->key.group->key.runs, side, row->self[side].weight.sum);
}

static inline long double row_total(const struct profile *profile, const struct row *row,
				    enum side side)
{
	return shown_cost(profile, row->key.group->key.runs, side, row->total[side]);
}

/* Orders two groups by their labels' values. */
int compare_groups(const struct group *a, const struct group *b);
