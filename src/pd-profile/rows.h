/* The rows of the table: what each function costs in each group. */
#pragma once

#include "profile.h"

/*
 * An inlined function's samples are pooled over all the functions that it was inlined into, which
 * can hide the growth of one of them. So a function's cost is also counted with its inlined code.
 */
enum scope {
	OWN_CODE,
	WITH_INLINED,
	NR_SCOPES,
};

struct row {
	struct row_key {
		const struct group *group;
		struct function *function;
	} key;
	struct cost self[NR_SCOPES][NR_SIDES];
	u64 total[NR_SIDES];
	u64 as_symbol[NR_SIDES]; /* The weight in the function's own symbol. */
	/* The functions that are inlined here, and whose own symbols may have become cheaper. */
	struct {
		u64 inlined[NR_SIDES]; /* Their weight in this row. */
		double given_up; /* The most that a run can have moved here from those symbols. */
	} helpers;
	struct row *renamed_to; /* The row that has taken over these costs, or NULL. */
	bool has_regressed;
	enum scope shown; /* This is OWN_CODE, unless only the other cost has regressed. */

	struct weight run_self[NR_SCOPES]; /* The weights in the run that is being added. */
	const struct stack *last_stack;	   /* A recursive function counts once for each stack. */
	UT_hash_handle hh;
};

/* Returns NULL if the group has no such row. */
struct row *rows_find(const struct profile *profile, const struct group *group,
		      const struct function_key *function);

/* Returns the function's row, or NULL if this stack has been counted there already. */
struct row *row_to_count(struct profile *profile, const struct stack *stack,
			 struct function *function);

/* Adds the weights that the stacks have on `side`, as one run. */
void rows_add_run(struct profile *profile, const struct stack *stacks, enum side side);

/* Completes the rows once the event is chosen, and sorts them. */
void rows_finish(struct profile *profile);

/* Sorts the rows by the cost that is shown, or by its growth. */
void rows_sort(struct profile *profile);

static inline long double row_self(const struct profile *profile, const struct row *row,
				   enum scope scope, enum side side)
{
	return shown_cost(profile, row->key.group->key.runs, side,
			  row->self[scope][side].weight.sum);
}

static inline long double row_total(const struct profile *profile, const struct row *row,
				    enum side side)
{
	return shown_cost(profile, row->key.group->key.runs, side, row->total[side]);
}

/* Orders two groups by their labels' values. */
int compare_groups(const struct group *a, const struct group *b);
