#include "rows.h"

#include "newly_inlined.h"
#include "renamed.h"

struct row *rows_find(const struct profile *profile, const struct group *group,
		      const struct function_key *function)
{
	struct row_key key = { group };
	struct row *row;

	HASH_FIND(hh, profile->functions, function, sizeof(*function), key.function);
	HASH_FIND(hh, profile->rows, &key, sizeof(key), row);
	return row;
}

struct row *row_to_count(struct profile *profile, const struct stack *stack,
			 struct function *function)
{
	const struct row_key key = { stack->group, function };
	struct row *row = HASH_FINDNEW(profile->rows, key, &key, sizeof(key));

	if (row->last_stack == stack)
		return NULL;
	row->last_stack = stack;
	return row;
}

static void add_stack(struct profile *profile, const struct stack *stack, enum side side)
{
	const struct weight *weight = &stack->weight[side];
	const struct location *leaf = stack->locations[0];
	const struct function *symbol = leaf->lines[leaf->nr_lines - 1].function;

	for (size_t i = 0; i < stack_depth(stack); i++) {
		const struct location *location = stack->locations[i];

		for (size_t j = 0; j < location->nr_lines; j++) {
			struct row *row = row_to_count(profile, stack, location->lines[j].function);

			if (!row)
				continue;
			row->total[side] += weight->sum;
			if (!i)
				weight_add(&row->run_self[WITH_INLINED], weight);
			if (row->key.function == symbol)
				row->as_symbol[side] += weight->sum;
			if (!i && !j)
				weight_add(&row->run_self[OWN_CODE], weight);
		}
	}
}

void rows_add_run(struct profile *profile, const struct stack *stacks, enum side side)
{
	for (const struct stack *stack = stacks; stack; stack = stack->hh.next)
		if (stack->weight[side].nr_samples)
			add_stack(profile, stack, side);
	for (struct row *row = profile->rows; row; row = row->hh.next) {
		for (int scope = 0; scope < NR_SCOPES; scope++) {
			cost_add_run(&row->self[scope][side], &row->run_self[scope]);
			row->run_self[scope] = (struct weight){ 0 };
		}
		row->last_stack = NULL;
	}
}

int compare_groups(const struct group *a, const struct group *b)
{
	for (size_t i = 0; a != b && i < MAX_LABELS; i++)
		if (a->key.values[i] != b->key.values[i])
			return strcmp(a->key.values[i], b->key.values[i]);
	return 0;
}

/* Returns the growth from the base's cost, which without a base is the whole cost. */
static long double growth(const struct profile *profile, const struct row *row, bool of_total)
{
	return of_total ? row_total(profile, row, CURRENT) - row_total(profile, row, BASE) :
			  row_self(profile, row, row->shown, CURRENT) -
				  row_self(profile, row, row->shown, BASE);
}

static int compare_rows(const struct profile *profile, const struct row *a, const struct row *b)
{
	const struct function *one = a->key.function, *other = b->key.function;
	int order;

	if ((order = COMPARE(growth(profile, b, false), growth(profile, a, false))) ||
	    (order = COMPARE(growth(profile, b, true), growth(profile, a, true))) ||
	    (order = strcmp(one->title, other->title)) ||
	    (order = strcmp(one->key.binary, other->key.binary)))
		return order;
	return compare_groups(a->key.group, b->key.group);
}

static void keep_rows_to_show(struct profile *profile)
{
	struct row *row = profile->rows, *next;

	HASH_CLEAR(hh, profile->rows);
	for (; row; row = next) {
		next = row->hh.next;
		if (row->key.group->key.runs->key.event == profile->event &&
		    (row->total[CURRENT] || row->total[BASE]))
			HASH_ADD(hh, profile->rows, key, sizeof(row->key), row);
		else
			free(row);
	}
}

void rows_sort(struct profile *profile)
{
#define COMPARE_ROWS(a, b) compare_rows(profile, a, b)
	HASH_SORT(profile->rows, COMPARE_ROWS);
}

void rows_finish(struct profile *profile)
{
	/* When sides are compared, each capture has been added as a run of its own. */
	if (profile->options.compares) {
		rows_follow_renamed(profile);
		rows_find_called_helpers(profile);
		keep_rows_to_show(profile);
	} else {
		rows_add_run(profile, profile->stacks, CURRENT);
	}
	rows_sort(profile);
}
