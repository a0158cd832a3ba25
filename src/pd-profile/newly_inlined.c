#include "newly_inlined.h"

#include <math.h>

/* With noise, a helper's cost may come back in its callers as this many times what it was. */
#define NOISE_ALLOWANCE 2

/* A function that the base ran as a symbol of its own. */
struct base_symbol {
	const char *name;
	double cost; /* What a run spent in that symbol. */
	UT_hash_handle hh;
};

/* A symbol's cost counts once for a row, however many of the row's stacks have it inlined. */
struct counted_helper {
	struct counted_helper_key {
		const struct row *row;
		const struct base_symbol *symbol;
	} key;
	bool is_counted;
	UT_hash_handle hh;
};

static struct base_symbol *find_base_symbols(const struct profile *profile)
{
	struct base_symbol *symbols = NULL;

	for (const struct stack *stack = profile->stacks; stack; stack = stack->hh.next) {
		const struct location *leaf = stack->locations[0];
		const char *name = leaf->lines[leaf->nr_lines - 1].function->key.name;

		if (stack->weight[BASE].nr_samples)
			HASH_FINDNEW(symbols, name, &name, sizeof(name))->cost +=
				(double)shown_cost(profile, stack->group->key.runs, BASE,
						   stack->weight[BASE].sum);
	}
	return symbols;
}

static void count_helper(struct counted_helper **counted, struct row *row,
			 const struct base_symbol *symbol, const struct stack *stack)
{
	const struct counted_helper_key key = { row, symbol };
	struct counted_helper *helper = HASH_FINDNEW(*counted, key, &key, sizeof(key));

	for (int side = 0; side < NR_SIDES; side++)
		row->helpers.inlined[side] += stack->weight[side].sum;
	if (!helper->is_counted)
		row->helpers.as_symbols += symbol->cost;
	helper->is_counted = true;
}

void rows_find_called_helpers(struct profile *profile)
{
	struct base_symbol *symbols = find_base_symbols(profile);
	struct counted_helper *counted = NULL;

	for (const struct stack *stack = profile->stacks; stack; stack = stack->hh.next) {
		const struct location *leaf = stack->locations[0];
		const struct base_symbol *heaviest = NULL, *symbol;

		for (size_t i = 0; i < leaf->nr_lines; i++) {
			struct function *function = leaf->lines[i].function;
			struct row *row = row_to_count(profile, stack, function);

			if (row && heaviest)
				count_helper(&counted, row, heaviest, stack);
			HASH_FIND_PTR(symbols, &function->key.name, symbol);
			if (symbol && (!heaviest || symbol->cost > heaviest->cost))
				heaviest = symbol;
		}
	}
	HASH_RELEASE(symbols, free);
	HASH_RELEASE(counted, free);
}

double row_newly_inlined(const struct profile *profile, const struct row *row)
{
	const struct run_set *runs = row->key.group->key.runs;
	const long double growth =
		shown_cost(profile, runs, CURRENT, row->helpers.inlined[CURRENT]) -
		shown_cost(profile, runs, BASE, row->helpers.inlined[BASE]);

	return fmin(fmax((double)growth, 0), NOISE_ALLOWANCE * row->helpers.as_symbols);
}
