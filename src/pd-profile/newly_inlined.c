#include "newly_inlined.h"

#include <math.h>

/* A helper's cost may come back in its callers larger by this share, through noise alone. */
#define NOISE_ALLOWANCE 0.5

/* A helper counts once for a row, however many of the row's stacks have it inlined. */
struct counted_helper {
	struct counted_helper_key {
		const struct row *row, *helper;
	} key;
	bool is_counted;
	UT_hash_handle hh;
};

static double growth_per_run(const struct profile *profile, const struct row *row,
			     const u64 sums[NR_SIDES], double base_factor)
{
	const struct run_set *runs = row->key.group->key.runs;

	return (double)(shown_cost(profile, runs, CURRENT, sums[CURRENT]) -
			base_factor * shown_cost(profile, runs, BASE, sums[BASE]));
}

/* Returns the most that can have moved from the helper's own symbol into its callers. */
static double cost_given_up(const struct profile *profile, const struct row *helper)
{
	return fmax(-growth_per_run(profile, helper, helper->as_symbol, 1 + NOISE_ALLOWANCE), 0);
}

static void count_helper(const struct profile *profile, struct counted_helper **counted,
			 struct row *row, const struct row *helper)
{
	const struct counted_helper_key key = { row, helper };
	struct counted_helper *pair = HASH_FINDNEW(*counted, key, &key, sizeof(key));

	if (!pair->is_counted)
		row->helpers.given_up += cost_given_up(profile, helper);
	pair->is_counted = true;
}

void rows_find_called_helpers(struct profile *profile)
{
	auto_buffer struct buffer room = { 0 };
	struct counted_helper *counted = NULL;

	for (const struct stack *stack = profile->stacks; stack; stack = stack->hh.next) {
		const struct location *leaf = stack->locations[0];
		const struct row **helpers =
			(void *)buffer_reserve(&room, leaf->nr_lines * sizeof(void *));
		size_t nr_helpers = 0;

		for (size_t i = 0; i < leaf->nr_lines; i++) {
			struct row *row = row_to_count(profile, stack, leaf->lines[i].function);

			if (!row)
				continue;
			while (row->renamed_to)
				row = row->renamed_to;
			for (size_t j = 0; j < nr_helpers; j++)
				count_helper(profile, &counted, row, helpers[j]);
			for (int side = 0; nr_helpers && side < NR_SIDES; side++)
				row->helpers.inlined[side] += stack->weight[side].sum;
			if (cost_given_up(profile, row) > 0)
				helpers[nr_helpers++] = row;
		}
	}
	HASH_RELEASE(counted, free);
}

double row_newly_inlined(const struct profile *profile, const struct row *row)
{
	return fmin(fmax(growth_per_run(profile, row, row->helpers.inlined, 1), 0),
		    row->helpers.given_up);
}
